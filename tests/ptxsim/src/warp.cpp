#include "warp.h"

#include <algorithm>

namespace ptxsim {
namespace {

std::string describe(const Dim3& index) {
  return "(" + std::to_string(index[0]) + "," + std::to_string(index[1]) + "," +
         std::to_string(index[2]) + ")";
}

// The lanes with the lowest pc, and the pc at which they would meet or pass some others.
struct Group {
  Lanes lanes = 0;
  uint32_t pc = UINT32_MAX;
  uint32_t next_pc = UINT32_MAX;
};

Group hindmost(const Warp& warp, Lanes candidates) {
  const auto lowest = [&](Lanes among) {
    uint32_t least = UINT32_MAX;
    for (int lane = 0; lane < kWarpSize; ++lane)
      least = std::min(least, warp.pc[lane] | -uint32_t{!(among & Lanes(kLaneBits[lane]))});
    return least;
  };
  const uint32_t pc = lowest(candidates);
  const Lanes lanes = candidates & lanes_where([&](int lane) { return warp.pc[lane] == pc; });
  return {lanes, pc, lanes == candidates ? UINT32_MAX : lowest(candidates & ~lanes)};
}

void move_to(Warp& warp, Lanes lanes, uint32_t pc) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const uint32_t moves = -uint32_t{(lanes & Lanes(kLaneBits[lane])) != 0};
    warp.pc[lane] = (pc & moves) | (warp.pc[lane] & ~moves);
  }
}

// Runs until the group splits, blocks, meets other lanes or uses up `limit`. Returns the steps.
template <bool kIsMetered>
int run_group(Warp& warp, const Group group, int limit) {
  const Instruction* code = warp.launch.program.code.data();
  uint32_t pc = group.pc;
  int steps = 0;
  do {
    const Instruction& in = code[pc];
    const Lanes lanes = group.lanes & (warp.predicate(in.guard) ^ -Lanes{in.guard_negated});
    ++steps;
    if (kIsMetered) warp.block.meter->issue(in, warp, lanes);
    if (!lanes) {
      ++pc;
    } else if (in.flow == Flow::kNext) {
      in.run(in, warp, lanes);
      ++pc;
    } else if (in.flow == Flow::kBranch && lanes == group.lanes) {
      pc += in.offset;
    } else {
      move_to(warp, group.lanes, pc + 1);
      if (in.flow == Flow::kBranch || in.flow == Flow::kSpin) {
        move_to(warp, lanes, pc + in.offset);
        if (in.flow == Flow::kSpin) warp.spinning |= lanes;
      } else {
        in.run(in, warp, lanes);
      }
      return steps;
    }
  } while (pc < group.next_pc && steps < limit);
  move_to(warp, group.lanes, pc);
  return steps;
}

}  // namespace

Warp::Warp(Launch& owner, Block& parent, uint32_t position)
    : launch(owner),
      block(parent),
      index(position),
      registers(owner.program.row_count),
      predicates(owner.program.row_count, static_cast<Lanes>(kPoison)) {
  for (Register& unset : registers) std::fill_n(unset.lanes, kWarpSize, kPoison);
  for (const auto& [which, value] : launch.program.constants) {
    std::fill_n(row(which), kWarpSize, value);
    predicates[which] = value;
  }
  for (const SpecialRegister& special : launch.program.special_registers)
    for (int lane = 0; lane < kWarpSize; ++lane)
      row(special.row)[lane] = special.read(*this, lane, special.axis);
}

void Warp::start() {
  const Program& program = launch.program;
  alive = low_bits(std::min<uint64_t>(kWarpSize, volume(launch.block) - index * kWarpSize));
  arrived = {};
  std::fill_n(pc, kWarpSize, program.kernel.entry);
  if (program.kernel.frame_size > 0 || !program.functions.empty()) {
    for (Thread& thread : threads) {
      thread.stack.assign(program.kernel.frame_size, kPoisonByte);
      thread.calls.clear();
    }
  }
  for (const SpecialRegister& special : program.special_registers)
    if (special.is_of_block)
      std::fill_n(row(special.row), kWarpSize, special.read(*this, 0, special.axis));
}

void Warp::run(int steps, Lanes chosen) {
  while (steps > 0 && (runnable() & chosen)) {
    const Group group = hindmost(*this, runnable() & chosen);
    const int taken =
        block.meter ? run_group<true>(*this, group, steps) : run_group<false>(*this, group, steps);
    launch.instructions += taken * lane_count(group.lanes);
    steps -= taken;
  }
}

Dim3 Warp::thread_index(int lane) const {
  const uint32_t linear = index * kWarpSize + lane;
  const Dim3& shape = launch.block;
  if (linear < shape[0]) return {linear, 0, 0};
  return {linear % shape[0], linear / shape[0] % shape[1], linear / shape[0] / shape[1]};
}

void Warp::fault(Result result, const Instruction& where, int lane, const std::string& what) const {
  throw Error{result, "line " + std::to_string(where.line) + ", block " + describe(block.index) +
                          ", thread " + describe(thread_index(lane)) + ": " + what};
}

Block::Block(Launch& launch)
    : shared(launch.program.dynamic_shared_start + launch.dynamic_shared_bytes) {
  const uint32_t count = round_up(volume(launch.block), kWarpSize) / kWarpSize;
  warps.reserve(count);
  for (uint32_t position = 0; position < count; ++position)
    warps.emplace_back(launch, *this, position);
  if (launch.has_weak_memory) cache = std::make_unique<L1Cache>();
  if (launch.meter) meter.emplace(*launch.meter, count, launch.program.row_count);
}

void Block::start(const Dim3& position) {
  index = position;
  live_threads = 0;
  barriers = {};
  std::fill(shared.begin(), shared.end(), kPoisonByte);
  for (Warp& warp : warps) {
    warp.start();
    live_threads += lane_count(warp.alive);
  }
}

}  // namespace ptxsim
