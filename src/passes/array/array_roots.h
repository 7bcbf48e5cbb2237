// Alias analysis for buffers: the allocations and parameters that a pointer may lead into.
#pragma once

#include <set>

#include "analysis/def_use.h"

namespace gk::array_passes {

// Each part of `workspace`, if that is given, counts as an allocation of its own.
std::set<ir::Value> roots_of(const ir::Function& function, const passes::DefUse& def_use,
                             ir::Value pointer, ir::Value workspace = {});

}  // namespace gk::array_passes
