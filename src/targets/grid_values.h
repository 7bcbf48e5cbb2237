// What `gridValues()` shows: LLVM's tables of the sizes of warps, blocks and grids.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runtime/device.h"

namespace gk::targets {

using GridValues = std::vector<std::pair<const char*, unsigned>>;

// `target` is the name of one of LLVM's tables. Throws ArgumentError if it is not.
GridValues grid_values(const std::string& target);

// The common table, with the device's own limits in place of the table's.
GridValues grid_values(const runtime::Device& device);

}  // namespace gk::targets
