#include "flat/tools.h"

#include <algorithm>
#include <unordered_set>

namespace gk::flat {

Value Substitution::operator()(Value value) const {
  for (auto found = map_.find(value.id); found != map_.end(); found = map_.find(value.id))
    value = found->second;
  return value;
}

void Substitution::apply(Node& node) const {
  if (empty()) return;
  walk(node, [&](Node& inner) {
    for (Value& operand : inner.operands) operand = (*this)(operand);
  });
}

Value Cloner::operator()(Value value) {
  if (const auto found = values_.find(value.id); found != values_.end()) return found->second;
  if (&from_ == &to_) return value;
  const ValueInfo& info = from_[value];
  if (from_.is_undefined(value)) return to_.undefined(info.type);
  ensure(from_.is_constant(value), "code that moves to another function brings what it uses");
  return is_real(info.type) ? to_.real(info.type, info.real) : to_.integer(info.type, info.integer);
}

Values Cloner::operator()(const Values& values) {
  Values mapped;
  for (const Value value : values) mapped.push_back((*this)(value));
  return mapped;
}

void Cloner::rename(Node& node) {
  node.operands = (*this)(node.operands);
  if (is_construct(node.op)) labels_[node.label] = to_.add_label();
  if (const auto known = labels_.find(node.label); known != labels_.end())
    node.label = known->second;
  if (node.op == Op::Table && &from_ != &to_) {
    to_.tables.push_back((*this)(from_.tables[node.selector]));
    node.selector = static_cast<int>(to_.tables.size()) - 1;
  }
  const auto define = [&](Values& values) {
    for (Value& value : values) {
      const Value fresh = to_.add_value(from_.type(value));
      set(std::exchange(value, fresh), fresh);
    }
  };
  define(node.parameters);
  for (Region& region : node.regions) {
    for (Node& inner : region) rename(inner);
  }
  define(node.results);
}

Node& Cloner::copy(Builder& b, const Node& node) {
  Node& made = b.insert(node.op, {}) = node;
  rename(made);
  return made;
}

Values free_values(const Function& function, const Node& node) {
  std::unordered_set<int> seen;
  Values free;
  walk(node, [&](const Node& inner) {
    for (const Value value : inner.operands) {
      if (function[value].kind == ValueInfo::Kind::Computed && seen.insert(value.id).second)
        free.push_back(value);
    }
    for (const Value value : inner.parameters) seen.insert(value.id);
    for (const Value value : inner.results) seen.insert(value.id);
  });
  return free;
}

Behaviour behaviour(const Node& node) {
  Behaviour does;
  std::unordered_set<int> labels;
  Values tables;
  walk(node, [&](const Node& inner) {
    if (is_construct(inner.op)) labels.insert(inner.label);
    if (inner.op == Op::Table) tables.push_back(inner.result());
    if (inner.op == Op::Check || inner.op == Op::Fail) {
      does.fails = true;
      does.guesses = does.guesses || inner.role == Role::Guess || inner.role == Role::Advisory;
    } else if (inner.op == Op::Warn) {
      does.warns = true;
    } else if (inner.op == Op::Load) {
      does.loads = does.loads || std::count(tables.begin(), tables.end(), inner.operands[0]) == 0;
    } else if (inner.op == Op::Exit) {
      does.escapes = does.escapes || labels.count(inner.label) == 0;
    } else if (info(inner.op).effect == Effect::Acts || inner.op == Op::Allocate) {
      does.acts = true;
    }
  });
  does.escapes = does.escapes || node.op == Op::Next;
  return does;
}

bool contains(const Node& node, Op op) {
  const auto holds = [&](const Region& region) {
    return std::any_of(region.begin(), region.end(),
                       [&](const Node& inner) { return inner.op == op || contains(inner, op); });
  };
  return std::any_of(node.regions.begin(), node.regions.end(), holds);
}

bool yields(const Node& over, Op op) {
  const Region& body = over.regions[0];
  return std::any_of(body.begin(), body.end(), [&](const Node& node) { return node.op == op; });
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
  return node.op == Op::Exit || node.op == Op::Next || node.op == Op::Loop ||
         node.op == Op::Deliver;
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
    total +=
        inner.op == Op::Loop || inner.op == Op::Over ? kCostOfALoop : own_cost(function, inner);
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

}  // namespace gk::flat
