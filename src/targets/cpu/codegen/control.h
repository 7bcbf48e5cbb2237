// Variables and loops of the code that surrounds a kernel's body.
#pragma once

#include "targets/cpu/machine/rare_path.h"

namespace gk::cpu {

inline llvm::AllocaInst* add_variable(codegen::Builder& builder, llvm::Type* type) {
  llvm::BasicBlock& start = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return codegen::Builder(&start, start.begin()).CreateAlloca(type);
}

// Repeats `iteration`, which is given a counter that begins at `first`, and returns its next value
// and whether to go on.
template <class Iteration>
void emit_loop(codegen::Builder& builder, const char* name, llvm::Value* first,
               Iteration&& iteration) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* head = add_block(builder, name);
  builder.CreateBr(head);
  builder.SetInsertPoint(head);
  llvm::PHINode* counter = builder.CreatePHI(first->getType(), 2, name);
  counter->addIncoming(first, before);
  const auto [next, again] = iteration(counter);
  counter->addIncoming(next, builder.GetInsertBlock());
  llvm::BasicBlock* after = add_block(builder, llvm::Twine(name) + ".done");
  builder.CreateCondBr(again, head, after);
  builder.SetInsertPoint(after);
}

// Repeats `body` for 0, step, ... below `end`.
template <class Body>
void emit_count(codegen::Builder& builder, const char* name, std::int64_t end, int step,
                Body&& body) {
  if (end <= step) return body(builder.getInt32(0));
  emit_loop(builder, name, builder.getInt32(0), [&](llvm::Value* index) {
    body(index);
    llvm::Value* next = builder.CreateAdd(index, builder.getInt32(step), "", true, true);
    return std::pair(next, builder.CreateICmpULT(next, builder.getInt32(end)));
  });
}

}  // namespace gk::cpu
