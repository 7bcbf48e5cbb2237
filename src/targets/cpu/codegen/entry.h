// A kernel as an LLVM module for the host.
#pragma once

#include <llvm/IR/Module.h>

#include "ir/ir.h"

#include "targets/cpu/machine/machine.h"

namespace gk::cpu {

inline constexpr const char* kEntryName = "gk_entry";

// Defines the function kEntryName, whose type is Entry. Returns the size of its workspace.
std::size_t emit_entry(const ir::Function& kernel, const Machine& machine, llvm::Module& module);

}  // namespace gk::cpu
