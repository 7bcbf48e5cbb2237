// Full unrolling of reductions with a small, constant trip count, so that a short vector stays in
// registers.
//
//   %s = parallel_for %i < 3 { reduce add %x[%i] }    =>    %s = %x[0] + %x[1] + %x[2]
#include <algorithm>

#include "analysis/cost.h"
#include "passes/array/loops.h"
#include "passes/array/passes.h"

namespace gk::array_passes {

bool unroll_reductions(Function& function) {
  bool has_changed = false;
  constexpr std::int64_t kMaxTripCount = 32;
  Substitution results;
  for_each_node(function.body, [&](Region& region, Region::iterator loop) {
    if (loop->op != Op::ParallelFor || !function.is_constant(loop->operands[0]) ||
        function[loop->operands[0]].integer > kMaxTripCount ||
        !function.equals(loop->operands[1], 1)) {
      return;
    }
    const Region& body = loop->regions[0];
    const auto only_reduces = [](const Node& node) {
      return node.op == Op::Reduce || (!is_yield(node.op) && node.op != Op::Scan);
    };
    if (std::all_of(body.begin(), body.end(), only_reduces) &&
        passes::iteration_cost(function, *loop) < passes::kCostOfALoop) {
      lower_parallel_for(function, region, loop, {{}, {}, {}, true}, results);
      has_changed = true;
    }
  });
  results.apply(function.body);
  return has_changed;
}

}  // namespace gk::array_passes
