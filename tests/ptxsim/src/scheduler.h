// Runs a grid, in an order that a correct kernel cannot tell from any other.
#pragma once

#include "warp.h"

namespace ptxsim {

// At most `capacity` blocks are under way at once. The same seed gives the same order.
// Throws the first fault.
void run_grid(Launch& launch, uint32_t capacity, uint64_t seed);

}  // namespace ptxsim
