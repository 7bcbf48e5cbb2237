#include "passes/array/tools.h"

#include <algorithm>
#include <unordered_set>

namespace gk::array_passes {

Effects effects_of(const Node& node) {
  Effects does;
  std::unordered_set<int> labels;
  Values tables;
  walk(node, [&](const Node& inner) {
    if (is_construct(inner.op)) labels.insert(inner.label);
    if (inner.op == Op::Table) tables.push_back(inner.result());
    if (inner.op == Op::Check || inner.op == Op::Fail) {
      does.fails = true;
      does.guesses =
          does.guesses || inner.role == Role::Speculation || inner.role == Role::PerformanceGuard;
    } else if (inner.op == Op::Warn) {
      does.warns = true;
    } else if (inner.op == Op::Load) {
      does.loads = does.loads || std::count(tables.begin(), tables.end(), inner.operands[0]) == 0;
    } else if (inner.op == Op::Exit) {
      does.escapes = does.escapes || labels.count(inner.label) == 0;
    } else if (info(inner.op).effect == Effect::SideEffect || inner.op == Op::Allocate) {
      does.acts = true;
    }
  });
  does.escapes = does.escapes || node.op == Op::Next;
  return does;
}

bool precedes_checks(const Function& function, const Node& node) {
  const Effects does = effects_of(node);
  return does.guesses || (does.warns && function.is_whole_function);
}

bool is_nest(const Node& over) {
  return contains(over,
                  [&](const Node& node) { return node.op == Op::ParallelFor && &node != &over; });
}

bool yields(const Node& over, Op op) {
  const Region& body = over.regions[0];
  return std::any_of(body.begin(), body.end(), [&](const Node& node) { return node.op == op; });
}

bool is_own_offset(const Node& node, const Node& over) {
  return node.op == Op::Offset &&
         node.operands == Values{over.parameters[0], over.parameters[1], over.operands[0]};
}

Value most_rounds(const Node& loop) {
  // One that never goes round has lost its counter.
  if (loop.role != Role::Counted || loop.parameters.empty()) return {};
  for (const Node& node : loop.regions[0]) {
    if (node.op == Op::Less && node.operands[0] == loop.parameters[0]) return node.operands[1];
    if (is_construct(node.op)) break;
  }
  return {};
}

bool is_filter(const Function& function, const Node& node) {
  return node.op == Op::Collect && !function.equals(node.operands[0], 1);
}

Value result_of(const Node& over, const Node& yield) {
  const Values& given = over.regions[0].back().operands;
  return over.results.at(std::find(given.begin(), given.end(), yield.result()) - given.begin());
}

Value remove_yield(Node& over, Region::iterator yield) {
  const Value result = result_of(over, *yield);
  const auto position = std::find(over.results.begin(), over.results.end(), result);
  Values& given = over.regions[0].back().operands;
  given.erase(given.begin() + (position - over.results.begin()));
  over.results.erase(position);
  over.regions[0].erase(yield);
  return result;
}

void store_parts(Builder& b, Value array, Value offset, const Node& collect) {
  const auto width = static_cast<std::int64_t>(collect.operands.size()) - 1;
  for (std::int64_t part = 0; part < width; ++part) {
    b.store(array, b.apply(Op::Offset, {i64(b, part), offset, i64(b, width)}),
            collect.operands[part + 1]);
  }
}

bool consumes(const Node& node, std::size_t operand) {
  if (node.op == Op::Update || node.op == Op::Grow) return operand == 0;
  if (node.op == Op::Scatter) return operand == 1;
  return node.op == Op::Exit || node.op == Op::Next || node.op == Op::Loop || node.op == Op::Return;
}

double own_cost(const Function& function, const Node& node) {
  switch (node.op) {
    case Op::Math:
      return 20;
    case Op::Div:
    case Op::Sqrt:
    case Op::FloorDiv:
    case Op::FloorMod:
      return 6;
    case Op::Reduce:
    case Op::Scan:
      return 3;
    case Op::MulLow:
    case Op::Index:
    case Op::Load:
    case Op::Store:
      return 1;
    default:
      return node.results.size() == 1 && is_real(function.type(node.result())) ? 1 : 0.125;
  }
}

double cost(const Function& function, const Node& node) {
  double total = 0;
  walk(node, [&](const Node& inner) {
    total += inner.op == Op::Loop || inner.op == Op::ParallelFor ? kCostOfALoop
                                                                 : own_cost(function, inner);
  });
  return total;
}

double round_cost(const Function& function, const Node& over) {
  return cost(function, over) - kCostOfALoop;
}

void for_each_node(Node& construct, const Visitor& visit) {
  for (Region& region : construct.regions) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      for_each_node(*node, visit);
      visit(region, node);
    }
  }
}

}  // namespace gk::array_passes
