// What the host can know, at a launch, of the lengths and trip counts in a task.
#pragma once

#include "analysis/def_use.h"
#include "passes/array/task.h"

namespace gk::array_passes {

Extent extent_of(const ir::Function& task, const passes::DefUse& def_use, ir::Value length);

// If the length is what filters have left of one other length, that one, which it cannot exceed.
// Otherwise the length itself.
ir::Value unfiltered_length(const ir::Function& task, const passes::DefUse& def_use,
                            ir::Value length);

}  // namespace gk::array_passes
