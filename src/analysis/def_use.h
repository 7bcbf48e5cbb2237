// Use-def chains: where each value comes from, and where each construct is left.
#pragma once

#include <vector>

#include "ir/ir.h"

namespace gk::passes {

// A snapshot: it knows nothing of values and nodes made after it.
class DefUse {
 public:
  explicit DefUse(const ir::Function& function);

  // Null for a constant or one of the function's parameters.
  const ir::Node* definition(ir::Value value) const { return definitions_[value.id]; }
  // The definition, if it is of this kind.
  const ir::Node* definition(ir::Value value, ir::Op op) const;
  const std::vector<const ir::Node*>& exits(const ir::Node& construct) const {
    return exits_[construct.label];
  }
  // What a value is computed from: a node's operands, or all that a construct may pass it.
  ir::Values sources(ir::Value value) const;

 private:
  std::vector<const ir::Node*> definitions_;
  std::vector<std::vector<const ir::Node*>> exits_;
};

// The `next` that ends a loop's body, or null if the loop never repeats.
template <class NodeType>
NodeType* next_of(NodeType& loop) {
  NodeType& last = loop.regions[0].back();
  return last.op == ir::Op::Next ? &last : nullptr;
}

// Whether it is the step of `a:b`, a choice of 1 and -1 with the usual one last.
inline bool is_direction(const ir::Function& function, const ir::Node& node) {
  const auto is_unit = [&](ir::Value x) { return function.equals(x, 1) || function.equals(x, -1); };
  return node.op == ir::Op::Select && is_unit(node.operands[1]) && is_unit(node.operands[2]);
}

// Whether a region of `construct` ends by leaving it.
inline bool ends_in_exit(const ir::Region& region, const ir::Node& construct) {
  return region.back().op == ir::Op::Exit && region.back().label == construct.label;
}

}  // namespace gk::passes
