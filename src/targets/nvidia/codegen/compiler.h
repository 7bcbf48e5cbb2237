// What a device asks of the compiler. The rest of the compiler's face is in nvidia.h.
#pragma once

#include <string>

#include "ir/ir.h"
#include "runtime/device.h"
#include "targets/nvidia/codegen/arch.h"

namespace gk::nvidia {

struct KernelCode {
  std::string ptx;
  std::string entry;  // The kernel's name in it.
};

// PTX that the driver can load as it is. A call to an undefined routine is a CompileError.
KernelCode compile_kernel(const ir::Function& kernel, const Arch& arch, runtime::Backend backend);

}  // namespace gk::nvidia
