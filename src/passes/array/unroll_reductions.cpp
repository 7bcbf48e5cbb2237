// A short vector then stays in registers.
#include <algorithm>

#include "passes/array/loops.h"
#include "passes/array/passes.h"

namespace gk::array_passes {

void unroll_reductions(Function& function) {
  constexpr std::int64_t kMostRounds = 32;
  Substitution results;
  for_each_node(function.body, [&](Region& region, Region::iterator over) {
    if (over->op != Op::ParallelFor || !function.is_constant(over->operands[0]) ||
        function[over->operands[0]].integer > kMostRounds ||
        !function.equals(over->operands[1], 1)) {
      return;
    }
    const Region& body = over->regions[0];
    const auto only_reduces = [](const Node& node) {
      return node.op == Op::Reduce || (!is_yield(node.op) && node.op != Op::Scan);
    };
    if (std::all_of(body.begin(), body.end(), only_reduces) &&
        round_cost(function, *over) < kCostOfALoop)
      lower_over(function, region, over, {{}, {}, {}, true}, results);
  });
  results.apply(function.body);
}

}  // namespace gk::array_passes
