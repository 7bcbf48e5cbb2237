// Block barriers, and the collective operations of a warp.
//
// A waiting lane's pc is just past the instruction that it waits at. Since sm_70, lanes may meet
// from different places in the code, so each reads and writes the rows of its own instruction.
#include <algorithm>
#include <utility>

#include "decoder.h"
#include "synchronization.h"

namespace ptxsim {
namespace {

// Block barriers. rows: result, barrier number, thread count, predicate.

enum BarrierKind : uint32_t { kCount, kAll, kAny, kSync, kArrive };

// An aligned barrier promises that all lanes of a warp come to the same instruction.
bool is_aligned(const Instruction& in) { return in.offset; }

uint32_t barrier_number(Warp& warp, const Instruction& in, int lane) {
  return warp.row(in.rows[1])[lane];
}

void release_if_complete(Block& block, uint32_t number) {
  const Block::Barrier barrier = block.barriers[number];
  if (barrier.arrived == 0) return;
  if (barrier.expected == 0 && barrier.arrived < block.live_threads) return;
  // A count is in whole warps, and a warp arrives once all its live threads have.
  uint32_t whole_warps = 0;
  for (const Warp& warp : block.warps)
    whole_warps += warp.arrived[number] && !(warp.alive & ~warp.arrived[number]);
  if (whole_warps * kWarpSize < barrier.expected) return;

  block.barriers[number] = {};
  if (block.meter) block.meter->pass_barrier(block, number);
  for (Warp& warp : block.warps) {
    const Lanes released = std::exchange(warp.arrived[number], 0) & warp.at_barrier;
    for_each_lane(released, [&](int lane) {
      const Instruction& in = warp.last_instruction(lane);
      if (barrier_number(warp, in, lane) != number) return;  // It only passed by, with bar.arrive.
      warp.at_barrier &= ~lane_bit(lane);
      if (in.mode == kCount) {
        warp.row(in.rows[0])[lane] = barrier.votes;
      } else if (in.mode != kSync) {
        const bool holds = in.mode == kAll ? barrier.votes == barrier.arrived : barrier.votes > 0;
        warp.set_predicate(in.rows[0], lane_bit(lane), holds ? kAllLanes : 0);
      }
    });
  }
}

// PTX leaves the outcome of each of these undefined.
void check_compatible(const Block::Barrier& barrier, const Instruction& in, Warp& warp,
                      uint32_t number, int lane) {
  if (barrier.arrived == 0) return;
  const auto refuse = [&](const Instruction& other, const char* why) {
    warp.fault(kIllegalInstruction, in, lane,
               "the barrier is also in use at line " + std::to_string(other.line) + ", " + why);
  };
  const Instruction& latest = *barrier.latest;
  if (std::min<uint32_t>(in.mode, kSync) != std::min<uint32_t>(latest.mode, kSync))
    refuse(latest, "for another operation");
  if (barrier.expected != static_cast<uint32_t>(warp.row(in.rows[2])[lane]))
    refuse(latest, "with another thread count");
  if (const Lanes waiting = warp.arrived[number] & warp.at_barrier) {
    const Instruction& other = warp.last_instruction(first_lane(waiting));
    if (&other != &in && (is_aligned(in) || is_aligned(other)))
      refuse(other, "by the same warp, although it is aligned");
  }
}

void arrive_at_barrier(const Instruction& in, Warp& warp, Lanes lanes) {
  const int lane = first_lane(lanes);
  const uint32_t number = barrier_number(warp, in, lane);
  const uint32_t expected = warp.row(in.rows[2])[lane];
  if (number >= kBarriers || expected % kWarpSize)
    warp.fault(kIllegalInstruction, in, lane, "bad barrier number or thread count");
  for_each_lane(lanes, [&](int other) {
    if (barrier_number(warp, in, other) != number)
      warp.fault(kIllegalInstruction, in, other, "the lanes name different barriers");
  });
  Block::Barrier& barrier = warp.block.barriers[number];
  check_compatible(barrier, in, warp, number, lane);
  barrier.latest = &in;
  barrier.expected = expected;
  barrier.arrived += lane_count(lanes);
  barrier.votes += lane_count(lanes & warp.predicate(in.rows[3]));
  warp.arrived[number] |= lanes;
  if (in.mode != kArrive) warp.at_barrier |= lanes;
  release_if_complete(warp.block, number);
}

// Collectives. rows: result, predicate result, a, b, c, member mask. `inner` is given the lanes
// that have met, and reads every input before it writes a result.

enum Slot { kResult, kFlag, kA, kB, kC, kMembers };

uint64_t& slot(Warp& warp, int lane, Slot which) {
  return warp.row(warp.last_instruction(lane).rows[which])[lane];
}

void set_flag(Warp& warp, int lane, Slot which, bool value) {
  warp.set_predicate(warp.last_instruction(lane).rows[which], lane_bit(lane),
                     value ? kAllLanes : 0);
}

std::array<uint64_t, kWarpSize> gather(Warp& warp, Lanes lanes) {
  std::array<uint64_t, kWarpSize> values;
  values.fill(kPoison);  // What a shuffle reads from a lane that takes no part.
  for_each_lane(lanes, [&](int lane) { values[lane] = slot(warp, lane, kA); });
  return values;
}

void complete_collectives(Warp& warp) {
  for (Lanes unchecked = warp.at_collective; unchecked;) {
    const int leader = first_lane(unchecked);
    const Instruction& in = warp.last_instruction(leader);
    const Lanes members = slot(warp, leader, kMembers);
    Lanes present = 0;
    for_each_lane(members & warp.at_collective, [&](int lane) {
      const Instruction& other = warp.last_instruction(lane);
      if (other.inner == in.inner && other.mode == in.mode &&
          Lanes(slot(warp, lane, kMembers)) == members)
        present |= lane_bit(lane);
    });
    unchecked &= ~present;
    if (present != (members & warp.alive)) continue;
    in.inner(in, warp, present);
    warp.at_collective &= ~present;
  }
}

void arrive_at_collective(const Instruction& in, Warp& warp, Lanes lanes) {
  for_each_lane(lanes, [&](int lane) {
    const Lanes members = warp.row(in.rows[kMembers])[lane];
    if (!(members & lane_bit(lane)))
      warp.fault(kIllegalInstruction, in, lane,
                 "the lane is not in its member mask " + hex(members));
  });
  warp.at_collective |= lanes;
  complete_collectives(warp);
}

void only_meet(const Instruction&, Warp&, Lanes) {}

enum ShuffleKind : uint32_t { kUp, kDown, kButterfly, kIndex };

void shuffle(const Instruction& in, Warp& warp, Lanes lanes) {
  const auto values = gather(warp, lanes);
  for_each_lane(lanes, [&](int lane) {
    const int b = slot(warp, lane, kB) & 31;
    const int clamp = slot(warp, lane, kC) & 31;
    const int segment = slot(warp, lane, kC) >> 8 & 31;
    const int bound = (lane & segment) | (clamp & ~segment);
    const int sources[] = {lane - b, lane + b, lane ^ b, (lane & segment) | (b & ~segment)};
    const int source = sources[in.mode];
    const bool in_range = in.mode == kUp ? source >= bound : source <= bound;
    slot(warp, lane, kResult) = values[in_range ? source : lane];
    set_flag(warp, lane, kFlag, in_range);
  });
}

enum VoteKind : uint32_t { kVoteAll, kVoteAny, kVoteUniform, kBallot };

void vote(const Instruction& in, Warp& warp, Lanes lanes) {
  Lanes ayes = 0;
  for_each_lane(lanes, [&](int lane) {
    ayes |= warp.predicate(warp.last_instruction(lane).rows[kA]) & lane_bit(lane);
  });
  const bool outcomes[] = {ayes == lanes, ayes != 0, ayes == lanes || ayes == 0};
  for_each_lane(lanes, [&](int lane) {
    if (in.mode == kBallot) {
      slot(warp, lane, kResult) = ayes;
    } else {
      set_flag(warp, lane, kResult, outcomes[in.mode]);
    }
  });
}

// `mode` is the width in bits.
template <bool kNeedsAll>
void match(const Instruction& in, Warp& warp, Lanes lanes) {
  const auto values = gather(warp, lanes);
  for_each_lane(lanes, [&](int lane) {
    Lanes same = 0;
    for_each_lane(lanes, [&](int other) {
      if (!((values[lane] ^ values[other]) & low_bits(in.mode))) same |= lane_bit(other);
    });
    slot(warp, lane, kResult) = kNeedsAll && same != lanes ? 0 : same;
    set_flag(warp, lane, kFlag, same == lanes);
  });
}

// `mode` follows the names in decode_redux.
template <class T>
void reduce(const Instruction& in, Warp& warp, Lanes lanes) {
  int64_t total = from_bits<T>(slot(warp, first_lane(lanes), kA));
  for_each_lane(lanes & (lanes - 1), [&](int lane) {
    const int64_t x = from_bits<T>(slot(warp, lane, kA));
    const int64_t outcomes[] = {total + x, std::min(total, x), std::max(total, x),
                                total & x, total | x,          total ^ x};
    total = outcomes[in.mode];
  });
  for_each_lane(lanes, [&](int lane) { slot(warp, lane, kResult) = total; });
}

void read_active_mask(const Instruction& in, Warp& warp, Lanes lanes) {
  for_each_lane(lanes, [&](int lane) { warp.row(in.rows[0])[lane] = lanes; });
}

// The member mask is operand `last`.
void emit_collective(Decoder& d, Handler inner, std::initializer_list<Row> rows, size_t last,
                     int mode) {
  d.require(d.take("sync") && mode >= 0);
  Instruction in = d.make(arrive_at_collective, rows, mode);
  in.rows[kMembers] = d.input(last, kU32);
  in.results = rows.size() > 0 ? 1 << kResult | 1 << kFlag : 0;
  in.inner = inner;
  in.flow = Flow::kControl;
  d.emit(in);
}

void decode_bar(Decoder& d) {
  if (d.take("warp")) return emit_collective(d, only_meet, {}, 0, 0);
  d.take("cta");
  const bool aligned = d.take("aligned") || d.opcode() == "bar";
  const bool reduces = d.take("red");
  const int kind = d.take_one_of({"popc", "and", "or", "sync", "arrive"});
  d.require(kind >= 0 && reduces == (kind < static_cast<int>(kSync)));
  size_t next = 0;
  const Row result = reduces ? d.result(next++, d.take_type()) : kSinkRow;
  const Row number = d.input(next++, kU32);
  const bool counted = kind == kArrive || d.operand_count() > next + reduces;
  const Row count = counted ? d.input(next++, kU32) : d.linker().constant(0);
  Instruction in = d.make(arrive_at_barrier,
                          {result, number, count, reduces ? d.input(next, kPred) : kTrueRow}, kind);
  in.offset = aligned;
  in.flow = Flow::kControl;
  d.emit(in);
}

void decode_shfl(Decoder& d) {
  d.require(d.take("b32"), "unsupported type");
  const auto [result, flag] = d.result_pair(0, kU32);
  emit_collective(d, shuffle, {result, flag, d.input(1, kU32), d.input(2, kU32), d.input(3, kU32)},
                  4, d.take_one_of({"up", "down", "bfly", "idx"}));
}

void decode_vote(Decoder& d) {
  emit_collective(d, vote, {d.result(0, d.take_type()), kSinkRow, d.input(1, kPred)}, 2,
                  d.take_one_of({"all", "any", "uni", "ballot"}));
}

void decode_match(Decoder& d) {
  const bool all = d.take("all");
  d.require(all || d.take("any"));
  const Type type = d.take_type();
  const auto [result, flag] = d.result_pair(0, kU32);
  emit_collective(d, all ? match<true> : match<false>, {result, flag, d.input(1, type)}, 2,
                  8 * type.bytes);
}

void decode_redux(Decoder& d) {
  const Type type = d.take_type();
  d.require(type.is_integer() && type.bytes == 4, "unsupported type");
  emit_collective(d, type.kind == Type::kSigned ? reduce<int32_t> : reduce<uint32_t>,
                  {d.result(0, type), kSinkRow, d.input(1, type)}, 2,
                  d.take_one_of({"add", "min", "max", "and", "or", "xor"}));
}

}  // namespace

void exit_threads(const Instruction&, Warp& warp, Lanes lanes) {
  warp.alive &= ~lanes;
  warp.block.live_threads -= lane_count(lanes);
  complete_collectives(warp);
  for (uint32_t number = 0; number < kBarriers; ++number) release_if_complete(warp.block, number);
}

Rules synchronization_rules() {
  return {
      {"bar", decode_bar},
      {"barrier", decode_bar},
      {"shfl", decode_shfl},
      {"vote", decode_vote},
      {"match", decode_match},
      {"redux", decode_redux},
      {"activemask", [](Decoder& d) { d.emit_uniform(read_active_mask, d.take_type(), 0); }},
  };
}

}  // namespace ptxsim
