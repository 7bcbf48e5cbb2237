// Paths that generated code seldom takes, emitted so that the usual path does not pay for them.
#pragma once

#include "codegen/target.h"
#include "targets/cpu/machine/machine.h"

namespace gk::cpu {

llvm::BasicBlock* add_block(codegen::Builder& builder, const llvm::Twine& name);

void branch_rarely(codegen::Builder& builder, llvm::Value* condition, llvm::BasicBlock* rare,
                   llvm::BasicBlock* usual);

// Calls a `void(void*)` of the runtime, which touches no memory of the kernel's but its argument.
void call_rarely(codegen::Builder& builder, const Machine& machine, llvm::Value* function,
                 llvm::Value* argument);

// Makes those calls direct. Unoptimised code keeps nothing in registers that is worth saving.
void make_rare_calls_plain(llvm::Module& module);

}  // namespace gk::cpu
