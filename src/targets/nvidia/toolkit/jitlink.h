// Linking and assembling through nvJitLink. `arch` is such as "sm_90".
#pragma once

#include <string>
#include <vector>

namespace gk::nvidia {

// Optimises pieces of LTO IR as one. With `contract`, any product may be fused with a sum.
std::string link_to_ptx(const std::vector<std::string>& pieces, const std::string& arch,
                        bool contract);

// A CUBIN.
std::string assemble(const std::string& ptx, const std::string& arch);

std::string jitlink_version();

}  // namespace gk::nvidia
