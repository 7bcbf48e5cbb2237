// NVIDIA's maths library, which is LLVM bitcode.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <string>

#include "targets/nvidia/codegen/arch.h"

namespace gk::nvidia {

// Calls libdevice's version of the C function `name`, on arguments that are all floats or all
// doubles.
llvm::Value* call_libdevice(llvm::IRBuilder<>& builder, const std::string& name,
                            llvm::ArrayRef<llvm::Value*> arguments);

// The symbol to call for a routine: libdevice's if it has one of this name, with or without its
// prefix, and otherwise `name`. Throws CompileError if libdevice's has another type.
std::string resolve_routine(const std::string& name, llvm::FunctionType* type);

// Whether a function is declared under a name that only libdevice may define.
bool is_from_libdevice(const llvm::Function& function);

// Copies in what the module calls, as internal functions. Needs no toolkit if it calls nothing.
void link_libdevice(llvm::Module& module, const Arch& arch);

}  // namespace gk::nvidia
