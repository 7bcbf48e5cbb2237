// Taint analysis: which failures depend on one value, through data or through control.
#pragma once

#include "ir/ir.h"

namespace gk::ir {

// The sites of the checks and failures whose outcome `source` may decide. The function's arrays are
// still values.
std::set<int> find_tainted_sites(const Function& function, Value source);

}  // namespace gk::ir
