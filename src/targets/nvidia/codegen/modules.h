// The two sources of LLVM modules. Both give a valid one, whose symbols are PTX identifiers.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <string>

#include "runtime/toolchain.h"

namespace gk::nvidia {

using runtime::ModuleSource;

// Its definitions are the source's functions, in order.
std::unique_ptr<llvm::Module> build_module(llvm::LLVMContext& context, const ModuleSource& source);

// From a user's text, in either dialect. Throws CompileError. LLVM's parser can end the process,
// so this is for use within run_isolated().
std::unique_ptr<llvm::Module> read_module(llvm::LLVMContext& context, const std::string& text);

}  // namespace gk::nvidia
