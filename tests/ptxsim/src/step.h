// One thing that a caller has the driver do, with what it counted and what the model makes of that.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "device.h"

namespace ptxsim {

enum class Action {
  kLaunch,
  kUpload,
  kDownload,
  kCopy,
  kFill,
  kGraph,
  kWait,
  kAllocate,
  kFree,
  kPin,
  kInstantiate,
  kUpdate  // Of one node of a graph.
};

// What a block asks of its multiprocessor. Instructions are a warp's, in machine code.
struct Usage {
  uint64_t instructions = 0;
  uint64_t doubles = 0;
  uint64_t specials = 0;
  uint64_t wavefronts = 0;  // The cycles that its accesses take in L1 and shared memory.
  uint64_t cycles = 0;      // From start to end, if it never had to wait for a busy unit.
};
constexpr uint64_t Usage::* kUsageFields[] = {&Usage::instructions, &Usage::doubles,
                                              &Usage::specials, &Usage::wavefronts, &Usage::cycles};

struct Counts {
  Usage total;
  Usage largest;         // Of any one block.
  uint64_t sectors = 0;  // Of global memory, summed over the warps' requests.
  uint64_t l2_bytes = 0;
  uint64_t memory_bytes = 0;
  uint64_t link_bytes = 0;
  uint64_t hottest_address = 0;  // The most atomics that one address took.
};

struct Step {
  Action action;
  std::string name = {};  // Of a kernel.
  uint64_t bytes = 0;
  bool is_pageable = false;
  bool is_in_graph = false;
  uint64_t nodes = 0;  // Of the graph that is instantiated.

  // Of a launch. It counts only if there is a trace or a watchdog.
  uint64_t blocks = 0;
  uint64_t block_threads = 0;
  uint64_t resident_blocks = 0;
  Counts counts = {};
};

}  // namespace ptxsim
