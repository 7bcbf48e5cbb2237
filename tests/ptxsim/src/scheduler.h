// Runs a grid, in an order that a correct kernel cannot tell from any other.
#pragma once

#include "warp.h"

namespace ptxsim {

struct Schedule {
  uint32_t capacity;  // The most blocks that can be under way at once.
  uint64_t seed;      // The same seed gives the same order.
  // Starts every block that fits, and keeps a warp's lanes out of step.
  bool is_scattered;
};

// Throws the first fault. With a watchdog, the launch must have a meter.
void run_grid(Launch& launch, const Schedule& schedule);

}  // namespace ptxsim
