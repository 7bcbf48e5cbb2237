// Checks, failures and warnings. Failures meet in a shared block, which hands them to the target.
#pragma once

#include <array>

#include "codegen/group.h"

namespace gk::codegen {

class Reporter {
 public:
  explicit Reporter(Group& group) : group_(group), b_(group.builder) {}

  void check(const ir::Node& node);
  void fail(const ir::Node& node);
  void warn(const ir::Node& node);
  // Fills the shared block. The body must end with this.
  void finish();

 private:
  // Whether the bool has this truth in a lane that is on.
  llvm::Value* in_any_lane(ir::Value flag, bool truth, int depth);
  // `lanes_on` holds those that fail, and is null at one lane.
  void jump_to_failure(int site, llvm::ArrayRef<ir::Value> details, llvm::Value* lanes_on);
  llvm::Value* detail(ir::Value number, ir::Value missing, llvm::Value* lane);

  Group& group_;
  Builder& b_;
  llvm::BasicBlock* failure_ = nullptr;
  std::array<llvm::PHINode*, 2 + ir::kMaxDetails> fields_{};  // Site, lane and details.
};

}  // namespace gk::codegen
