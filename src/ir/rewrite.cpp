#include "ir/rewrite.h"

#include <utility>

#include "ir/error.h"
#include "ir/interrupt.h"

namespace gk::ir {
namespace {

template <class Iterator>
Values find_free(const Function& function, Iterator first, Iterator last) {
  IdSet seen;
  Values free;
  for (; first != last; ++first) {
    if (!first->regions.empty()) poll();
    walk(*first, [&](const Node& node) {
      for (const Value value : node.operands) {
        if (function[value].kind == ValueInfo::Kind::Computed && seen.insert(value.id))
          free.push_back(value);
      }
      for (const Value value : node.parameters) seen.insert(value.id);
      for (const Value value : node.results) seen.insert(value.id);
    });
  }
  return free;
}

}  // namespace

bool Substitution::apply(Node& node) const {
  if (empty()) return false;
  if (!node.regions.empty()) poll();
  bool has_changed = false;
  walk(node, [&](Node& inner) {
    for (Value& operand : inner.operands) {
      const Value fresh = (*this)(operand);
      has_changed = std::exchange(operand, fresh) != fresh || has_changed;
    }
  });
  return has_changed;
}

Value Cloner::operator()(Value value) {
  if (const Value* found = values_.find(value.id)) return *found;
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
  for (Value& operand : node.operands) operand = (*this)(operand);
  if (is_construct(node.op)) labels_[node.label] = to_.add_label();
  if (const int* known = labels_.find(node.label)) node.label = *known;
  if (node.op == Op::ParallelFor && &from_ != &to_) {
    to_.origins.push_back(from_.origins[node.get<OriginId>().index]);
    node.attribute = OriginId{static_cast<int>(to_.origins.size()) - 1};
  }
  if (node.op == Op::Table && &from_ != &to_) {
    to_.tables.push_back((*this)(from_.tables[node.get<TableId>().index]));
    node.attribute = TableId{static_cast<int>(to_.tables.size()) - 1};
  }
  const auto define = [&](Values& values) {
    for (Value& value : values) {
      const Value fresh = to_.add_value(from_.type(value));
      to_[fresh].array = from_[value].array;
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

Node clone(Function& function, Node node) {
  Cloner(function, function).rename(node);
  return node;
}

Values values_like(Function& function, const Values& models) {
  Values fresh;
  for (const Value model : models) fresh.push_back(function.add_value(function.type(model)));
  return fresh;
}

Values free_values(const Function& function, const Node& node) {
  return find_free(function, &node, &node + 1);
}

Values free_values(const Function& function, Region::const_iterator first,
                   Region::const_iterator last) {
  return find_free(function, first, last);
}

}  // namespace gk::ir
