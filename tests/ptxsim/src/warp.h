// The state of a running kernel, and the loop that runs one warp.
#pragma once

#include <string>
#include <vector>

#include "bits.h"
#include "error.h"
#include "memory.h"
#include "program.h"

namespace ptxsim {

constexpr Lanes kAllLanes = ~Lanes{0};

constexpr Lanes lane_bit(int lane) { return Lanes{1} << lane; }
inline int first_lane(Lanes lanes) { return __builtin_ctz(lanes); }
inline int lane_count(Lanes lanes) { return __builtin_popcount(lanes); }

template <class F>
inline void for_each_lane(Lanes lanes, F visit) {
  for (; lanes; lanes &= lanes - 1) visit(first_lane(lanes));
}

struct Launch {
  const Program& program;
  const Memory& memory;
  int device;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes;
  std::vector<uint8_t> parameters;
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

// Every lane has its own pc. The lanes with the lowest one run together, which brings them back
// into step after a branch.
struct Warp {
  Warp(Launch& owner, Block& parent, uint32_t position);

  // Makes the warp ready for the block's current index.
  void start();

  // Runs those of `chosen` that can, for about `steps` instructions. A fault throws.
  void run(int steps, Lanes chosen);

  Lanes runnable() const { return alive & ~(at_barrier | at_collective); }
  Dim3 thread_index(int lane) const;
  const Instruction& last_instruction(int lane) const { return launch.program.code[pc[lane] - 1]; }

  uint64_t* row(Row which) { return &registers[size_t{which} * kWarpSize]; }

  // A predicate is a mask in the first word of its row.
  Lanes predicate(Row which) { return static_cast<Lanes>(*row(which)); }
  void set_predicate(Row which, Lanes lanes, Lanes value) {
    *row(which) = (predicate(which) & ~lanes) | (value & lanes);
  }

  [[noreturn]] void fault(Result result, const Instruction& where, int lane,
                          const std::string& what) const;

  Launch& launch;
  Block& block;
  uint32_t index;
  std::vector<uint64_t> registers;
  Lanes alive = 0;
  Lanes at_barrier = 0;     // Waiting for the block.
  Lanes at_collective = 0;  // Waiting for other lanes.
  std::array<Lanes, kBarriers> arrived = {};
  uint32_t pc[kWarpSize] = {};
  Thread threads[kWarpSize];
};

struct Block {
  struct Barrier {
    uint32_t arrived = 0;
    uint32_t expected = 0;  // 0 means every thread that has not exited.
    uint32_t votes = 0;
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
};

}  // namespace ptxsim
