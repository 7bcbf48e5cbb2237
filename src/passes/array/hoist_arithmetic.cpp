// Loop-invariant code motion of arithmetic, which cannot fail and so may run speculatively.
//
//   parallel_for %i < %n {           %c = math log %sd
//     %c = math log %sd        =>    parallel_for %i < %n {
//     collect (%x[%i] - %c) }          collect (%x[%i] - %c) }
#include "analysis/invariants.h"
#include "passes/array/passes.h"

namespace gk::array_passes {

bool hoist_arithmetic(Function& function) {
  passes::LoopInvariants invariants(function);
  bool has_changed = false;
  for_each_node(function.body, [&](Region& outside, Region::iterator loop) {
    if (loop->op != Op::Loop && loop->op != Op::ParallelFor) return;
    const auto may_move = [&](const Node& node, bool /*always_runs*/) {
      return is_speculable(node, *loop);
    };
    for (const auto& [region, node] : invariants.find(*loop, may_move)) {
      outside.splice(loop, *region, node);
      has_changed = true;
    }
  });
  return has_changed;
}

}  // namespace gk::array_passes
