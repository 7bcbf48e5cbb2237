// The vectoriser's cost model. It changes no code, but clears `in_lanes` if a thread at a time
// would be faster. A vector unit gathers scattered elements more slowly than scalar code loads
// them, so that is so for a kernel that does little else:
//
//   y[i] <- exp(x[i])                     stays in lanes
//   for (k in ...) s <- s + x[col[k]]     runs a thread at a time
#include "analysis/cost.h"
#include "analysis/uniformity.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// Rough cycles for each thread, on current x86 cores.
struct Cost {
  double scalar = 0;
  double in_lanes = 0;
};

Cost node_cost(const Function& f, const UniformityInfo& uniformity, const Node& node) {
  const bool is_access = node.op == Op::Load || node.op == Op::Store;
  if (is_access) {
    const Uniformity offset = uniformity[node.operands[1]];
    if (offset.kind == Uniformity::Kind::Varying || std::abs(offset.stride) > 1) return {0.5, 3};
  }
  const double scalar = op_cost(f, node).issue;
  const bool is_shared =
      !node.results.empty() && uniformity[node.result()].kind <= Uniformity::Kind::Linear;
  return {scalar, scalar / (is_shared ? 32 : 6)};
}

Cost region_cost(const Function& f, const UniformityInfo& uniformity, const Region& region) {
  constexpr double kUsualTripCount = 16;
  constexpr double kIdleLanes = 1.4;
  Cost total;
  for (const Node& node : region) {
    Cost cost = is_construct(node.op) || is_jump(node.op) ? Cost{} : node_cost(f, uniformity, node);
    for (const Region& inner : node.regions) {
      const Cost inside = region_cost(f, uniformity, inner);
      cost = {cost.scalar + inside.scalar, cost.in_lanes + inside.in_lanes};
    }
    const double trip_count = node.op == Op::Loop ? kUsualTripCount : 1;
    total.scalar += trip_count * cost.scalar;
    total.in_lanes += trip_count * cost.in_lanes *
                      (node.op == Op::Loop && uniformity.is_divergent(node) ? kIdleLanes : 1);
  }
  return total;
}

}  // namespace

void choose_width(Function& function) {
  // Threads that wait for each other must be few enough to switch between.
  if (uses(function, Op::Barrier) || uses_warps(function)) return;
  const Cost cost =
      region_cost(function, find_uniformity(function, Among::Lanes), function.body.regions[0]);
  function.in_lanes = cost.in_lanes <= cost.scalar;
}

}  // namespace gk::passes
