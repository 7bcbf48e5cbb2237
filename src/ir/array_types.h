// Type inference for pointers. Code that builds IR need not state what a pointer leads to: that
// follows from the node that makes it, or from what flows into it at a join.
#pragma once

#include "ir/ir.h"

namespace gk::ir {

// The kind of what `collect`, `update`, `move_or_copy` and the like give and take.
constexpr ArrayKind value_kind(Phase phase) {
  return phase == Phase::Arrays ? ArrayKind::Array : ArrayKind::Buffer;
}

// The type of the pointer that a node gives. The node has no regions.
ArrayType type_made_by(const Function& function, const Node& node, Phase phase);

// Gives a type to each pointer that has none, from the value numbered `first` on. It never changes
// a type, so the verifier can hold later passes to what was inferred earlier.
void infer_array_types(Function& function, Phase phase, int first = 0);

}  // namespace gk::ir
