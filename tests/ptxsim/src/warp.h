// The state of a running kernel, and the loop that runs one warp.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bits.h"
#include "error.h"
#include "l1_cache.h"
#include "memory.h"
#include "meter.h"
#include "program.h"
#include "read_only.h"

namespace ptxsim {

constexpr Lanes kAllLanes = ~Lanes{0};

constexpr Lanes lane_bit(int lane) { return Lanes{1} << lane; }
inline int first_lane(Lanes lanes) { return __builtin_ctz(lanes); }
inline int lane_count(Lanes lanes) { return __builtin_popcount(lanes); }

template <class F>
inline void for_each_lane(Lanes lanes, F visit) {
  for (; lanes; lanes &= lanes - 1) visit(first_lane(lanes));
}

// Loops over all lanes read this table in place of a shift, so that the host's compiler vectorises.
inline constexpr auto kLaneBits = [] {
  std::array<uint64_t, kWarpSize> bits = {};
  for (int lane = 0; lane < kWarpSize; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

template <class F>
inline Lanes lanes_where(F holds) {
  uint64_t lanes = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) lanes |= kLaneBits[lane] & -uint64_t{holds(lane)};
  return lanes;
}

// Sets `row[lane]` to `value(lane)`, which may read only that lane of any row.
template <class F>
inline void assign(uint64_t* row, Lanes lanes, F value) {
  if (lanes != kAllLanes) return for_each_lane(lanes, [&](int lane) { row[lane] = value(lane); });
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int lane = 0; lane < kWarpSize; ++lane) row[lane] = value(lane);
}

struct Launch {
  const Program& program;
  const Memory& memory;
  int device;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes;
  std::vector<uint8_t> parameters;
  bool is_cooperative;
  bool has_weak_memory;
  Meter* meter;  // Null if nothing needs the counts.
  ReadOnlyRule read_only = {};
  uint64_t instructions = 0;  // Summed over threads,
  uint64_t atomics = 0;       // as are these.
};

struct Block;

struct Thread {
  struct Call {
    const Routine* callee;
    const CallSite* site;
    uint32_t return_pc;
    uint32_t stack_size;
    std::vector<uint64_t> saved_registers;
  };
  std::vector<uint8_t> stack;  // Local memory.
  std::vector<Call> calls;
};

struct alignas(64) Register {
  uint64_t lanes[kWarpSize];
};

// Every lane has its own pc. The lanes with the lowest one run together, which brings them back
// into step after a branch.
struct Warp {
  Warp(Launch& owner, Block& parent, uint32_t position);

  // Makes the warp ready for the block's current index.
  void start();

  // Runs those of `chosen` that can, for about `steps` instructions. A fault throws.
  void run(int steps, Lanes chosen);

  Lanes runnable() const { return alive & ~(at_barrier | at_collective | spinning); }
  Dim3 thread_index(int lane) const;
  const Instruction& last_instruction(int lane) const { return launch.program.code[pc[lane] - 1]; }

  uint64_t* row(Row which) { return registers[which].lanes; }

  Lanes predicate(Row which) const { return predicates[which]; }
  void set_predicate(Row which, Lanes lanes, Lanes value) {
    predicates[which] = (predicate(which) & ~lanes) | (value & lanes);
  }

  [[noreturn]] void fault(Result result, const Instruction& where, int lane,
                          const std::string& what) const;

  Launch& launch;
  Block& block;
  uint32_t index;
  std::vector<Register> registers;
  std::vector<Lanes> predicates;  // A row has one of each.
  Lanes alive = 0;
  Lanes at_barrier = 0;     // Waiting for the block.
  Lanes at_collective = 0;  // Waiting for other lanes.
  Lanes spinning = 0;       // Waiting for the scheduler to let them poll again.
  std::array<Lanes, kBarriers> arrived = {};
  uint32_t pc[kWarpSize] = {};
  Thread threads[kWarpSize];
};

struct Block {
  struct Barrier {
    uint32_t arrived = 0;
    uint32_t expected = 0;  // 0 means every thread that has not exited.
    uint32_t votes = 0;
    const Instruction* latest = nullptr;
  };

  explicit Block(Launch& launch);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void start(const Dim3& position);

  Dim3 index = {};
  uint32_t live_threads = 0;
  std::vector<uint8_t> shared;
  std::vector<Warp> warps;
  std::array<Barrier, kBarriers> barriers;
  // It outlasts the block, so the next one may find stale lines. Null if memory is not weak.
  std::unique_ptr<L1Cache> cache;
  std::optional<BlockMeter> meter;
};

}  // namespace ptxsim
