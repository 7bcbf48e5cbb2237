// What a group of threads keeps on the heap: large local arrays, and its state at a barrier.
#pragma once

#include <cstddef>

#include "codegen/target.h"

namespace gk::cpu {

// The frames of a block's groups lie side by side in the workspace.
class Frame {
 public:
  // The frame of the group with this i64 number. Every use must be dominated by this place.
  Frame(codegen::Builder& builder, llvm::Value* workspace, llvm::Value* group);

  // The address of a new field.
  llvm::Value* add(llvm::Type* type);

  // Fixes the size of a frame, and returns it.
  std::size_t close();

 private:
  llvm::Instruction* offset_;
  llvm::Instruction* address_;
  std::size_t bytes_ = 0;
};

}  // namespace gk::cpu
