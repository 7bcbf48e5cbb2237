// From our IR, or from LLVM IR as text, to each kind of code. `arch` is "sm_75" or later.
#pragma once

#include <string>

#include "runtime/toolchain.h"
#include "targets/nvidia/codegen/arch.h"

namespace gk::nvidia {

using runtime::ModuleSource;

struct KernelCode {
  std::string ptx;
  std::string entry;  // The kernel's name in the PTX.
};

// PTX that the driver can load as it is. A call to an undefined routine is a CompileError.
KernelCode compile_kernel(const ir::Function& kernel, const Arch& arch, runtime::Backend backend);

// The rest are described in runtime/toolchain.h.

std::string llvm_text(const ModuleSource& module);
std::string generate_ptx(const ModuleSource& module, const std::string& arch,
                         runtime::Backend backend);
std::string generate_ptx(const std::string& llvm_text, const std::string& arch,
                         runtime::Backend backend);
std::string generate_lto_ir(const ModuleSource& module, const std::string& arch);
std::string to_nvvm_dialect(const std::string& code);

}  // namespace gk::nvidia
