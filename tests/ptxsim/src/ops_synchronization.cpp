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

// Calls `visit(instruction, lanes)` for each instruction that some of the lanes wait at.
template <class F>
void for_each_site(Warp& warp, Lanes lanes, F visit) {
  while (lanes) {
    const int first = first_lane(lanes);
    const uint32_t pc = warp.pc[first];
    const Lanes here = lanes & lanes_where([&](int lane) { return warp.pc[lane] == pc; });
    visit(warp.last_instruction(first), here);
    lanes &= ~here;
  }
}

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
    for_each_site(warp, released, [&](const Instruction& in, Lanes here) {
      // These only passed by, with bar.arrive.
      if (barrier_number(warp, in, first_lane(here)) != number) return;
      warp.at_barrier &= ~here;
      if (in.mode == kCount) {
        assign(warp.row(in.rows[0]), here, [&](int) { return barrier.votes; });
      } else if (in.mode != kSync) {
        const bool holds = in.mode == kAll ? barrier.votes == barrier.arrived : barrier.votes > 0;
        warp.set_predicate(in.rows[0], here, holds ? kAllLanes : 0);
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
  if (const Lanes others =
          lanes & lanes_where([&](int other) { return barrier_number(warp, in, other) != number; }))
    warp.fault(kIllegalInstruction, in, first_lane(others), "the lanes name different barriers");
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
// that have met.

enum Slot { kResult, kFlag, kA, kB, kC, kMembers };

// The operands and results of lanes that have met.
struct Meeting {
  Lanes lanes;
  uint32_t mode;
  const uint64_t *a = nullptr, *b = nullptr, *c = nullptr;
  Lanes votes = 0;  // `a` as a predicate.
  uint64_t results[kWarpSize];
  Lanes flags = 0;
};

template <void (*Operate)(Meeting&)>
void meet(const Instruction& in, Warp& warp, Lanes lanes) {
  Meeting meeting;
  meeting.lanes = lanes;
  meeting.mode = in.mode;
  Register merged[3];
  for_each_site(warp, lanes, [&](const Instruction& site, Lanes here) {
    const auto operand = [&](Slot which) -> const uint64_t* {
      const uint64_t* values = warp.row(site.rows[which]);
      if (here == lanes) return values;
      assign(merged[which - kA].lanes, here, [&](int lane) { return values[lane]; });
      return merged[which - kA].lanes;
    };
    meeting.a = operand(kA);
    meeting.b = operand(kB);
    meeting.c = operand(kC);
    meeting.votes |= warp.predicate(site.rows[kA]) & here;
  });
  Operate(meeting);
  for_each_site(warp, lanes, [&](const Instruction& site, Lanes here) {
    assign(warp.row(site.rows[kResult]), here, [&](int lane) { return meeting.results[lane]; });
    warp.set_predicate(site.rows[kFlag], here, meeting.flags);
  });
}

Lanes lanes_naming(Warp& warp, const Instruction& in, Lanes members) {
  const uint64_t* masks = warp.row(in.rows[kMembers]);
  return lanes_where([&](int lane) { return Lanes(masks[lane]) == members; });
}

void complete_collectives(Warp& warp) {
  for (Lanes unchecked = warp.at_collective; unchecked;) {
    const int leader = first_lane(unchecked);
    const Instruction& in = warp.last_instruction(leader);
    const Lanes members = warp.row(in.rows[kMembers])[leader];
    Lanes present = 0;
    for_each_site(warp, members & warp.at_collective, [&](const Instruction& site, Lanes here) {
      if (site.inner == in.inner && site.mode == in.mode)
        present |= here & lanes_naming(warp, site, members);
    });
    unchecked &= ~present;
    if (present != (members & warp.alive)) continue;
    in.inner(in, warp, present);
    warp.at_collective &= ~present;
  }
}

void arrive_at_collective(const Instruction& in, Warp& warp, Lanes lanes) {
  const uint64_t* masks = warp.row(in.rows[kMembers]);
  const Lanes strangers =
      lanes & lanes_where([&](int lane) { return !(masks[lane] & kLaneBits[lane]); });
  if (strangers)
    warp.fault(kIllegalInstruction, in, first_lane(strangers),
               "the lane is not in its member mask " + hex(Lanes(masks[first_lane(strangers)])));
  warp.at_collective |= lanes;
  complete_collectives(warp);
}

void only_meet(const Instruction&, Warp&, Lanes) {}

enum ShuffleKind : uint32_t { kUp, kDown, kButterfly, kIndex };

template <ShuffleKind kKind>
void shuffle(Meeting& m) {
  uint64_t values[kWarpSize];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a meeting has at least one lane.
    const uint64_t value = m.a[lane];
    values[lane] = m.lanes & kLaneBits[lane] ? value : kPoison;
  }
  int sources[kWarpSize], in_range[kWarpSize];
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const int b = m.b[lane] & 31, clamp = m.c[lane] & 31, segment = m.c[lane] >> 8 & 31;
    const int bound = (lane & segment) | (clamp & ~segment);
    const int source = kKind == kUp          ? lane - b
                       : kKind == kDown      ? lane + b
                       : kKind == kButterfly ? lane ^ b
                                             : (lane & segment) | (b & ~segment);
    in_range[lane] = kKind == kUp ? source >= bound : source <= bound;
    sources[lane] = in_range[lane] ? source : lane;
  }
  for (int lane = 0; lane < kWarpSize; ++lane) m.results[lane] = values[sources[lane]];
  m.flags = lanes_where([&](int lane) { return in_range[lane] != 0; });
}

enum VoteKind : uint32_t { kVoteAll, kVoteAny, kVoteUniform, kBallot };

void vote(Meeting& m) {
  const bool all = m.votes == m.lanes, any = m.votes != 0;
  const bool outcomes[] = {all, any, all || !any, false};
  m.flags = outcomes[m.mode] ? kAllLanes : 0;
  std::fill_n(m.results, kWarpSize, m.votes);
}

// `mode` is the width in bits.
template <bool kNeedsAll>
void match(Meeting& m) {
  const uint64_t mask = low_bits(m.mode);
  for (Lanes rest = m.lanes; rest;) {
    const uint64_t value = m.a[first_lane(rest)];
    const Lanes same = rest & lanes_where([&](int lane) { return !((m.a[lane] ^ value) & mask); });
    assign(m.results, same, [&](int) { return kNeedsAll && same != m.lanes ? 0 : same; });
    if (same == m.lanes) m.flags = kAllLanes;
    rest &= ~same;
  }
}

// `mode` follows the names in decode_redux.
template <class T>
void reduce(Meeting& m) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a meeting has at least one lane.
  int64_t total = from_bits<T>(m.a[first_lane(m.lanes)]);
  for_each_lane(m.lanes & (m.lanes - 1), [&](int lane) {
    const int64_t x = from_bits<T>(m.a[lane]);
    const int64_t outcomes[] = {total + x, std::min(total, x), std::max(total, x),
                                total & x, total | x,          total ^ x};
    total = outcomes[m.mode];
  });
  std::fill_n(m.results, kWarpSize, total);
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
  constexpr Handler kShuffles[] = {meet<shuffle<kUp>>, meet<shuffle<kDown>>,
                                   meet<shuffle<kButterfly>>, meet<shuffle<kIndex>>};
  const int kind = d.take_one_of({"up", "down", "bfly", "idx"});
  d.require(kind >= 0);
  emit_collective(d, kShuffles[kind],
                  {result, flag, d.input(1, kU32), d.input(2, kU32), d.input(3, kU32)}, 4, kind);
}

void decode_vote(Decoder& d) {
  const int kind = d.take_one_of({"all", "any", "uni", "ballot"});
  const Row result = d.result(0, d.take_type());
  const bool is_ballot = kind == kBallot;
  emit_collective(d, meet<vote>,
                  {is_ballot ? result : kSinkRow, is_ballot ? kSinkRow : result, d.input(1, kPred)},
                  2, kind);
}

void decode_match(Decoder& d) {
  const bool all = d.take("all");
  d.require(all || d.take("any"));
  const Type type = d.take_type();
  const auto [result, flag] = d.result_pair(0, kU32);
  emit_collective(d, all ? meet<match<true>> : meet<match<false>>, {result, flag, d.input(1, type)},
                  2, 8 * type.bytes);
}

void decode_redux(Decoder& d) {
  const Type type = d.take_type();
  d.require(type.is_integer() && type.bytes == 4, "unsupported type");
  emit_collective(d, type.kind == Type::kSigned ? meet<reduce<int32_t>> : meet<reduce<uint32_t>>,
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
