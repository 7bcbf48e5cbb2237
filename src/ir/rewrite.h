// Copying code, renaming its values, and finding what it holds.
#pragma once

#include <unordered_map>

#include "ir/builder.h"

namespace gk::ir {

class Substitution {
 public:
  void set(Value old, Value fresh) { map_[old.id] = fresh; }
  bool empty() const { return map_.empty(); }
  // Follows chains.
  Value operator()(Value value) const;
  // To the operands of the node and of all within it.
  void apply(Node& node) const;

 private:
  std::unordered_map<int, Value> map_;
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
  std::unordered_map<int, Value> values_;
  std::unordered_map<int, int> labels_;
};

// With values and labels of its own.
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
  bool found = false;
  walk(outer, [&](const Node& node) { found = found || test(node); });
  return found;
}

inline bool contains(const Node& outer, Op op) {
  return contains(outer, [&](const Node& node) { return node.op == op; });
}

}  // namespace gk::ir
