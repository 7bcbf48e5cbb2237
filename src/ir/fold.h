// Constant folding and the identities that hold for every input.
#pragma once

#include "ir/ir.h"

namespace gk::ir {

// An existing value, or a constant, that equals the result of this pure node; else no value.
// `type` is that of the result, which the node need not have yet.
Value fold(Function& function, const Node& node, Type type);

}  // namespace gk::ir
