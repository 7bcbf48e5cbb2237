// Outlining: makes a function of a piece of another, with a parameter for each free value.
#pragma once

#include <map>

#include "ir/ir.h"

namespace gk::passes {

struct Outlined {
  // Its parameters have only names and types. A bool is passed as an i32.
  ir::Function function;
  ir::Values arguments;  // The host's value for each parameter.
};

// The nodes must not jump out of themselves. `extra` values are passed first, even if they are not
// used. A value that is a key of `recomputed` is not passed: its node, which has no operands, is
// copied instead.
Outlined outline(const ir::Function& host, ir::Region::const_iterator first,
                 ir::Region::const_iterator last, const ir::Values& extra = {},
                 const std::map<ir::Value, ir::Node>& recomputed = {});

}  // namespace gk::passes
