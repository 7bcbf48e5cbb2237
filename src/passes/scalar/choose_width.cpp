// A vector unit fetches scattered elements one by one, and more slowly than scalar code does. So a
// kernel that does little else, such as a sparse product, is better off a thread at a time.
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// Rough cycles for each thread, on current x86 cores.
struct Cost {
  double scalar = 0;
  double in_lanes = 0;
};

Cost node_cost(const Function& f, const Node& node) {
  const bool is_access = node.op == Op::Load || node.op == Op::Store;
  if (is_access) {
    const Uniformity offset = f[node.operands[1]].uniformity;
    if (offset.kind == Uniformity::Kind::Varying || std::abs(offset.stride) > 1) return {0.5, 3};
  }
  const bool is_slow = node.op == Op::Div || info(node.op).effect == Effect::Costly;
  const double scalar = node.op == Op::Math ? 15 : is_slow ? 4 : 0.35;
  const bool is_shared =
      !node.results.empty() && f[node.result()].uniformity.kind <= Uniformity::Kind::Linear;
  return {scalar, scalar / (is_shared ? 32 : 6)};
}

Cost region_cost(const Function& f, const Region& region) {
  constexpr double kRounds = 16;
  constexpr double kIdleLanes = 1.4;
  Cost total;
  for (const Node& node : region) {
    Cost cost = is_construct(node.op) || is_jump(node.op) ? Cost{} : node_cost(f, node);
    for (const Region& inner : node.regions) {
      const Cost part = region_cost(f, inner);
      cost = {cost.scalar + part.scalar, cost.in_lanes + part.in_lanes};
    }
    const double rounds = node.op == Op::Loop ? kRounds : 1;
    total.scalar += rounds * cost.scalar;
    total.in_lanes +=
        rounds * cost.in_lanes * (node.op == Op::Loop && node.divergent ? kIdleLanes : 1);
  }
  return total;
}

}  // namespace

void choose_width(Function& function) {
  // Threads that wait for each other must be few enough to switch between.
  if (uses(function, Op::Barrier) || uses_warps(function)) return;
  Function marked = function;
  analyse_uniformity(marked);
  const Cost cost = region_cost(marked, marked.body.regions[0]);
  function.in_lanes = cost.in_lanes <= cost.scalar;
}

}  // namespace gk::passes
