// Copying code, renaming its values, and finding what it holds.
#pragma once

#include <algorithm>

#include "ir/builder.h"
#include "ir/id_map.h"

namespace gk::ir {

class Substitution {
 public:
  void set(Value old, Value fresh) { map_[old.id] = fresh; }
  bool empty() const { return map_.empty(); }
  // Follows chains.
  Value operator()(Value value) const {
    while (const Value* found = map_.find(value.id)) value = *found;
    return value;
  }
  // Replaces the operands of the node and of all within it. Returns whether any changed.
  bool apply(Node& node) const;

 private:
  IdMap<Value> map_;
};

// Copies nodes, giving new names to what they define. The two functions may be one.
class Cloner {
 public:
  Cloner(const Function& from, Function& to) : from_(from), to_(to) {}

  void set(Value old, Value fresh) { values_[old.id] = fresh; }
  Value operator()(Value value);
  Values operator()(const Values& values);
  Node& copy(Builder& b, const Node& node);
  void rename(Node& node);

 private:
  const Function& from_;
  Function& to_;
  IdMap<Value> values_;
  IdMap<int> labels_;
};

// A copy with values and labels of its own.
Node clone(Function& function, Node node);

// New values of the same types.
Values values_like(Function& function, const Values& models);

// What the nodes use but do not define, constants aside, in order of first use.
Values free_values(const Function& function, const Node& node);
Values free_values(const Function& function, Region::const_iterator first,
                   Region::const_iterator last);

// Whether `test` holds of the node or of any inside it.
template <class Test>
bool contains(const Node& outer, const Test& test) {
  if (test(outer)) return true;
  for (const Region& region : outer.regions) {
    for (const Node& node : region) {
      if (contains(node, test)) return true;
    }
  }
  return false;
}

// Whether `test` holds of an operand of the node or of any inside it.
template <class Test>
bool uses_any(const Node& outer, const Test& test) {
  return contains(outer, [&](const Node& node) {
    return std::any_of(node.operands.begin(), node.operands.end(), test);
  });
}

// Calls `visit(region, node)` on each node within, inner ones first. It may erase that node.
template <class Visit>
void for_each_node(Node& construct, const Visit& visit) {
  for (Region& region : construct.regions) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      if (!node->regions.empty()) for_each_node(*node, visit);
      visit(region, node);
    }
  }
}

inline bool contains(const Node& outer, Op op) {
  return contains(outer, [&](const Node& node) { return node.op == op; });
}

}  // namespace gk::ir
