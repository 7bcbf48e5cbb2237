// Loop distribution. What a serial loop computes without regard to its earlier iterations moves to
// a parallel loop, and reaches the rest through buffers (scalar and array expansion). The rest runs
// in R's order, so a total is rounded as R rounds it. Strip mining bounds the buffers.
//
//   for (i in 1:n)                   for each strip of 1:n {
//     s <- s + costly(i)      =>       parallel_for %i in the strip { store %t, %i, costly(%i) }
//                                      loop %i in the strip { %s = add %s, (load %t, %i) } }
//
// The loop is also kept as it was, for when there is too little work.
#pragma once

#include "analysis/def_use.h"
#include "passes/array/passes.h"

namespace gk::array_passes {

// `loop` counts from 0 to `trip_count`, and only its `test` leaves it. Returns whether it was
// distributed. The checks and warnings that move become the plan's reordered checks.
bool distribute_loop(Function& function, Job& job, const passes::DefUse& def_use, Region& region,
                     Region::iterator loop, Region::iterator test, Value trip_count);

}  // namespace gk::array_passes
