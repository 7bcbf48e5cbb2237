// Control flow that the entry function and the maths both emit.
#pragma once

#include <llvm/IR/MDBuilder.h>

#include "emit/target.h"

namespace gk::cpu {

inline llvm::BasicBlock* add_block(emit::Builder& builder, const llvm::Twine& name) {
  return llvm::BasicBlock::Create(builder.getContext(), name,
                                  builder.GetInsertBlock()->getParent());
}

// A call destroys every vector register. The odds are long so that the register allocator saves
// them on the rare path, and does not keep them in memory all through the loop around it.
inline void branch_rarely(emit::Builder& builder, llvm::Value* condition, llvm::BasicBlock* rare,
                          llvm::BasicBlock* usual) {
  builder.CreateCondBr(condition, rare, usual,
                       llvm::MDBuilder(builder.getContext()).createBranchWeights(1, 1U << 20));
}

}  // namespace gk::cpu
