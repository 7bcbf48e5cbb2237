// The functions of this process that generated code calls. Code knows them by name alone, so an
// object file holds no addresses and is valid in any process.
#pragma once

#include <llvm/IR/Module.h>

#include <string>

namespace gk::cpu {

// The function always returns, and has no other effects than those given.
llvm::Function* declare_import(llvm::Module& module, const std::string& name,
                               llvm::FunctionType* type, llvm::MemoryEffects effects);

}  // namespace gk::cpu
