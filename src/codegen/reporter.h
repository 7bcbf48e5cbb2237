// Checks, failures and warnings. Failures meet in shared blocks, which hand them to the target.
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
  // Fills the shared blocks. The body must end with this.
  void finish();

 private:
  struct FailureBlock {
    llvm::BasicBlock* block = nullptr;
    llvm::SmallVector<llvm::PHINode*, 2 + ir::kMaxDetails> fields;  // Site, lane and details.
  };

  void fill(FailureBlock& failure);
  // Whether the bool has this truth in a lane that is on.
  llvm::Value* in_any_lane(ir::Value flag, bool truth, int depth);
  // `lanes_on` holds those that fail, and is null at one lane.
  void jump_to_failure(int site, llvm::ArrayRef<ir::Value> details, llvm::Value* lanes_on);
  llvm::Value* detail(ir::Value number, ir::Value missing, llvm::Value* lane);

  Group& group_;
  Builder& b_;
  std::array<FailureBlock, ir::kMaxDetails + 1> failures_;  // By the number of details.
  // In scalar code, the block that fails at each site that has no details.
  std::map<int, llvm::BasicBlock*> plain_failures_;
};

}  // namespace gk::codegen
