// What differs from one card to another.
#pragma once

#include <cstdint>

namespace ptxsim {

struct Card {
  const char* name;
  int architecture;
  uint32_t multiprocessors;
  uint32_t clock_khz;
  uint32_t memory_clock_khz;
  double bus_bits;
  uint64_t memory_bytes;
  uint64_t l2_bytes;
  double link_bytes_per_second;  // To or from pinned host memory.
  double watchdog_seconds;       // 0 if a kernel may run for ever.

  // Of each multiprocessor.
  uint32_t resident_threads;
  uint32_t resident_blocks;
  uint32_t shared_bytes;
  uint32_t single_lanes;
  uint32_t double_lanes;

  // What the driver keeps of each block's shared memory.
  uint32_t reserved_shared_bytes() const { return architecture >= 80 ? 1024 : 0; }
  uint32_t max_block_shared_bytes() const { return shared_bytes - reserved_shared_bytes(); }
  double hertz() const { return 1e3 * clock_khz; }
  // Memory moves data on both edges of its clock.
  double memory_bytes_per_second() const { return 2e3 * memory_clock_khz * bus_bits / 8; }
};

// The one that the environment names at the first call. Throws if it names none.
const Card& card();

}  // namespace ptxsim
