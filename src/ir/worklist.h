// The IR of a worklist program, as the front end leaves it. passes/worklist turns all of this into
// loops, atomics and barriers before the scalar phase.
//
// The function's body is the host's code, which acts as if one thread ran it. An `invoke` holds a
// kernel, which every running thread runs. A `for_all` has a count as its operand and the position,
// from 0, as its parameter. Neither gives results, and nothing inside leaves for a label outside.
#pragma once

#include "ir/rewrite.h"

namespace gk::ir {

inline Node& insert(Builder& b, WorklistOp what, Values operands = {},
                    std::optional<Type> result = std::nullopt) {
  Node& node = b.insert(Op::Worklist, std::move(operands), result);
  node.attribute = WorklistAction{what};
  return node;
}

inline bool is(const Node& node, WorklistOp what) {
  return node.op == Op::Worklist && node.get<WorklistAction>().op == what;
}

inline bool contains(const Node& outer, WorklistOp what) {
  return contains(outer, [&](const Node& node) { return is(node, what); });
}

}  // namespace gk::ir
