// IR to LLVM IR.
#pragma once

#include "codegen/target.h"
#include "ir/ir.h"

namespace gk::codegen {

// A pointer is in address space 0.
llvm::Type* llvm_type(llvm::LLVMContext& context, ir::Type type);

// Emits the code of one group of threads, and leaves the builder where they have all ended.
// `arguments` holds a scalar for each parameter. `mask` marks the lanes that are threads, of which
// there is at least one; it is null at one lane. Returns the function's result, or null.
// Variables are allocas in the entry block, so SROA or mem2reg must follow.
llvm::Value* emit_body(const ir::Function& function, Target& target, Builder& builder,
                       llvm::ArrayRef<llvm::Value*> arguments, llvm::Value* mask);

}  // namespace gk::codegen
