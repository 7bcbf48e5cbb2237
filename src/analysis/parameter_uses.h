// Which parameters are worth specialising a kernel on. Both analyses take a backward slice.
#pragma once

#include <vector>

#include "ir/ir.h"

namespace gk::passes {

// For each parameter, whether the length of a scratch array is computed from it.
std::vector<bool> find_size_parameters(const ir::Function& function);

// For each parameter, whether a subscript or a loop's bound is computed from it.
std::vector<bool> find_index_parameters(const ir::Function& function);

}  // namespace gk::passes
