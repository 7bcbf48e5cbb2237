#include "analysis/cost.h"

#include <algorithm>

namespace gk::passes {

using namespace ir;

OpCost op_cost(const Function& function, const Node& node) {
  constexpr double kOneSlot = 0.35;
  switch (node.op) {
    case Op::Math:
      return {20, 15};
    case Op::Div:
    case Op::Sqrt:
    case Op::FloorDiv:
    case Op::FloorMod:
      return {6, 4};
    case Op::Reduce:
    case Op::Scan:
      return {3, kOneSlot};
    case Op::MulLow:
    case Op::Index:
    case Op::Load:
    case Op::Store:
      return {1, kOneSlot};
    default:
      return {node.results.size() == 1 && is_real(function.type(node.result())) ? 1 : 0.125,
              kOneSlot};
  }
}

bool computes_with_doubles(const Function& function, const Node& node) {
  const bool computes =
      (is_pure(node.op) && node.op != Op::Select) || node.op == Op::Reduce || node.op == Op::Scan;
  const auto is_double = [&](Value value) { return function.type(value) == Type::Double; };
  return computes && (std::any_of(node.operands.begin(), node.operands.end(), is_double) ||
                      std::any_of(node.results.begin(), node.results.end(), is_double));
}

double cost(const Function& function, const Node& node) {
  double total = 0;
  walk(node, [&](const Node& inner) {
    total += inner.op == Op::Loop || inner.op == Op::ParallelFor ? kCostOfALoop
                                                                 : op_cost(function, inner).work;
  });
  return total;
}

double iteration_cost(const Function& function, const Node& loop) {
  return cost(function, loop) - kCostOfALoop;
}

}  // namespace gk::passes
