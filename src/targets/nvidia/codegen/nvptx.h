// LLVM's NVPTX back end.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <string>

#include "targets/nvidia/codegen/arch.h"

namespace gk::nvidia {

inline constexpr const char* kTriple = "nvptx64-nvidia-cuda";

// An empty module with NVPTX's triple and data layout.
std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context, const std::string& id);

// Gives a module the triple and data layout that code is made under.
void retarget(llvm::Module& module);

// Why GPU code cannot be made under this layout; empty if it can.
std::string layout_fault(const llvm::DataLayout& layout);

// Turns variables into values and drops dead code, so that the module can be read.
void tidy(llvm::Module& module);

// Optimises the module and makes its PTX. `arch` must be the one that libdevice was linked for.
std::string compile_with_nvptx(llvm::Module& module, const Arch& arch);

}  // namespace gk::nvidia
