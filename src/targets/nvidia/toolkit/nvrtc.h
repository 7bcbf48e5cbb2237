// CUDA C++ through NVIDIA's run-time compiler.
#pragma once

#include <string>
#include <vector>

#include "runtime/toolchain.h"

namespace gk::nvidia {

// `arch` is such as "sm_90" or "sm_90a".
runtime::CompiledSource compile_cuda(const ir::CudaSource& source,
                                     const std::vector<std::string>& name_expressions,
                                     const std::string& arch, runtime::SourceOutput output);

std::vector<int> nvrtc_archs();
std::string nvrtc_version();

}  // namespace gk::nvidia
