// Changes no code. Fusion may move a loop that speculates or warns past the checks that follow it:
//
//   y <- sqrt(x)   may warn              check (length(z) == length(x))
//   check (length(z) == length(x))  =>   sqrt(x) + z
//   y + z
//
// R might then not have come to a failure at such a check, or not yet, so the plan lists them.
#include "analysis/effects.h"
#include "passes/array/passes.h"

namespace gk::array_passes {

bool find_delayed_checks(Function& function, Job& job) {
  bool is_after = false;
  walk(function.body, [&](const Node& node) {
    if (node.op == Op::ParallelFor && !is_after) {
      const passes::Effects does = passes::effects_of(node);
      is_after = does.speculates || does.warns;
    }
    if (is_after && (node.op == Op::Check || node.op == Op::Fail))
      job.plan.reordered_checks.insert(node.site);
  });
  return false;
}

}  // namespace gk::array_passes
