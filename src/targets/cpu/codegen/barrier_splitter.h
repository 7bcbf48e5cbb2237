// Cuts a group's code at its barriers, so that the groups of a block can take turns.
//
// A block runs in phases. In each, every group that has not ended goes on from where it stopped to
// its next barrier. The values that it needs after that wait in its frame. All of this is branches
// within one function, so a turn costs no call, and a failure or a poll just returns.
#pragma once

#include <vector>

#include "targets/cpu/codegen/frame.h"

namespace gk::cpu {

class BarrierSplitter {
 public:
  // Emits the phases of a block. `groups` emits the loop over its groups, and calls turn() in it.
  void phases(codegen::Builder& builder, llvm::function_ref<void()> groups);

  // `body` emits the whole of a group's code, and calls barrier() in it.
  void turn(codegen::Builder& builder, Frame& frame, llvm::function_ref<void()> body);

  // As Target::barrier.
  llvm::Value* barrier(codegen::Builder& builder, llvm::Value* count);

  // Makes the cuts, once the function is complete. Until then each barrier is a plain branch, so
  // that it can be seen which values cross it.
  void cut(Frame& frame);

 private:
  struct Stop {
    llvm::BasicBlock* arrive;  // Has `resume` as its only successor, and is its only predecessor.
    llvm::BasicBlock* resume;
  };

  std::vector<const Stop*> crossed_by(llvm::Instruction& value) const;
  void keep(llvm::Instruction& value, const std::vector<const Stop*>& crossed, Frame& frame) const;

  llvm::Value* is_first_phase_ = nullptr;
  llvm::AllocaInst* anyone_waits_ = nullptr;
  llvm::AllocaInst* count_ = nullptr;  // Of this phase so far.
  llvm::Value* last_count_ = nullptr;
  llvm::Value* state_ = nullptr;  // In the frame: 0 once it has ended, or its stop from 1.
  llvm::SwitchInst* dispatch_ = nullptr;
  llvm::BasicBlock* turn_end_ = nullptr;
  std::vector<llvm::BasicBlock*> body_;
  std::vector<llvm::AllocaInst*> variables_;  // Of the body.
  std::vector<Stop> stops_;
};

}  // namespace gk::cpu
