// Integers that are likely to step evenly across the lanes, such as a subscript that is clamped or
// wrapped at an edge. Scalar code tells whether they do, and a vector is made only where it is
// used.
#pragma once

#include "codegen/group.h"

namespace gk::codegen {

// Of a pure node's result, if its operands have one.
std::optional<Progression> find_progression(const Group& group, const ir::Node& node);

// A scalar that is true only if the node, a `within`, is true in every lane; or null.
llvm::Value* prove_within(const Group& group, const ir::Node& test);

bool can_prove_within(const Group& group, const ir::Node& test);

}  // namespace gk::codegen
