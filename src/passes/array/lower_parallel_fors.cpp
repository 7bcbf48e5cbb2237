// Sequentialisation: the thread that comes to a `parallel_for` runs it as an ordinary loop.
//
//   %s = parallel_for %i < %n {        %s = loop (%i = 0, %t = 0) {
//     reduce add true, %i         =>     if (%i >= %n) exit %t
//   }                                    next %i + 1, %t + %i }
#include "passes/array/loops.h"
#include "passes/array/passes.h"

namespace gk::array_passes {

void lower_parallel_fors(Function& function) {
  Substitution results;
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (node->op == Op::ParallelFor) lower_parallel_for(function, region, node, {}, results);
  });
  results.apply(function.body);
}

}  // namespace gk::array_passes
