// PTX through NVIDIA's own compiler.
#pragma once

#include <string>

#include "ir/error.h"
#include "targets/nvidia/codegen/arch.h"

namespace gk::nvidia {

// The toolkit is older than the architecture.
struct UnknownArch : DeviceError {
  using DeviceError::DeviceError;
};

// `text` is in libNVVM's dialect. With `contract`, any product may be fused with a sum.
std::string compile_with_libnvvm(const std::string& text, const Arch& arch, bool contract);

// The same, to LTO IR.
std::string compile_for_linking(const std::string& text, const Arch& arch, bool contract);

std::string libnvvm_version();

}  // namespace gk::nvidia
