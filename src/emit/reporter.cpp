#include "emit/reporter.h"

#include "emit/operations.h"

namespace gk::emit {

using llvm::Value;

// Subscripts that step evenly are all within an extent if the first and last are.
Value* Reporter::quick_proof(ir::Value holds) {
  const ir::Node* test = group_.definition(holds);
  if (test == nullptr || test->op != ir::Op::Within) return nullptr;
  const ir::Value index = test->operands[0];
  const ir::Value extent = test->operands[1];
  if (!group_.shape(index).linear() || !group_.is_uniform(extent)) return nullptr;
  const std::int64_t span = group_.shape(index).stride * (group_.lanes - 1);
  const auto is_within = [&](std::int64_t distance) {
    return b_.CreateICmpULT(b_.CreateAdd(group_.base(index), b_.getInt64(distance - 1)),
                            group_.base(extent));
  };
  return b_.CreateAnd(is_within(0), is_within(span));
}

void Reporter::check(const ir::Node& node) {
  const ir::Value holds = node.operands[0];
  llvm::BasicBlock* passed = group_.new_block("passed");
  llvm::BasicBlock* failed = group_.new_block("failed");
  Value* test = group_.held_like(holds, holds);
  if (Value* proof = quick_proof(holds)) {
    llvm::BasicBlock* by_lane = group_.new_block("check_lanes");
    group_.branch_rarely(b_.CreateNot(proof), by_lane, passed);
    b_.SetInsertPoint(by_lane);
    test = emit_pure(group_, *group_.definition(holds));
  }
  Value* broken = b_.CreateNot(test);
  group_.branch_rarely(group_.in_any_lane(broken), failed, passed);
  b_.SetInsertPoint(failed);
  jump_to_failure(node.site, llvm::ArrayRef(node.operands).drop_front(),
                  group_.is_uniform(holds) ? group_.mask() : group_.where(broken));
  b_.SetInsertPoint(passed);
}

void Reporter::fail(const ir::Node& node) {
  jump_to_failure(node.site, node.operands, group_.mask());
}

void Reporter::warn(const ir::Node& node) {
  if (group_.function.c_abi) return;
  const ir::Value when = node.operands[0];
  group_.rarely(group_.in_any_lane(group_.held_like(when, when)), [&] {
    group_.target.warn(b_, static_cast<ir::Warning>(node.selector), node.site);
  });
}

Value* Reporter::detail(ir::Value number, ir::Value missing, Value* lane) {
  const ir::Type type = group_.function.type(number);
  Value* value = group_.in_lane(number, lane);
  if (ir::is_real(type)) {
    value = b_.CreateFPExt(value, b_.getDoubleTy());
  } else if (ir::is_integer(type)) {
    value = b_.CreateSIToFP(value, b_.getDoubleTy());
  } else {
    value = b_.CreateUIToFP(value, b_.getDoubleTy());
  }
  return b_.CreateSelect(group_.in_lane(missing, lane),
                         b_.CreateBitCast(b_.getInt64(ir::kNaBits), b_.getDoubleTy()), value);
}

void Reporter::jump_to_failure(int site, llvm::ArrayRef<ir::Value> details, Value* lanes_on) {
  if (failure_ == nullptr) {
    failure_ = group_.new_block("failure");
    for (std::size_t k = 0; k < fields_.size(); ++k) {
      fields_[k] = Builder(failure_).CreatePHI(k < 2 ? b_.getInt32Ty() : b_.getDoubleTy(), 0);
    }
  }
  Value* lane = lanes_on == nullptr ? b_.getInt32(0) : group_.first_lane(lanes_on);
  llvm::SmallVector<Value*, 2 + ir::kMaxDetails> values = {b_.getInt32(site), lane};
  for (std::size_t k = 0; k < details.size(); k += 2) {
    values.push_back(detail(details[k], details[k + 1], lane));
  }
  values.resize(fields_.size(), llvm::ConstantFP::get(b_.getDoubleTy(), 0));
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    fields_[k]->addIncoming(values[k], b_.GetInsertBlock());
  }
  b_.CreateBr(failure_);
}

void Reporter::finish() {
  if (failure_ == nullptr) return;
  const Builder::InsertPointGuard guard(b_);
  b_.SetInsertPoint(failure_);
  const llvm::SmallVector<Value*> details(fields_.begin() + 2, fields_.end());
  group_.target.fail(b_, fields_[0], fields_[1], details);
}

}  // namespace gk::emit
