// The data layouts that GPU code can be made under. This header includes nothing of LLVM.
#pragma once

#include <string>

namespace gk::nvidia {

// Throws ArgumentError unless `layout` is one of them.
void check_data_layout(const std::string& layout);

}  // namespace gk::nvidia
