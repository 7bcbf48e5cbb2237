// Barrier placement, for threads that share the iterations of a nest. Outside the inner loops they
// all run the same code, but not in step. So they must meet between two accesses to an array,
// unless both are reads.
//
//   parallel_for { store %t }         parallel_for { store %t }
//   %v = load %t                =>    fence warp
//   store %out                        %v = load %t
//                                     store %out
#pragma once

#include "passes/array/parallel_for.h"

namespace gk::array_passes {

// Marks each place with a warp's fence. The arrays that iterations make are parts of `workspace`,
// which the next iteration uses again. `ends_in_barrier` says whether the threads meet anyway at
// the end of an inner loop.
void place_barriers(Function& function, Node& nest, Value workspace,
                    const std::function<bool(const Node&)>& ends_in_barrier);

}  // namespace gk::array_passes
