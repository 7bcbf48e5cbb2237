#include "codegen/reporter.h"

#include "codegen/progression.h"

namespace gk::codegen {

using llvm::Value;

// The condition is split into its terms, so that uniform ones are tested as scalars and
// loop-invariant ones can be hoisted.
Value* Reporter::in_any_lane(ir::Value flag, bool truth, int depth) {
  const ir::Node* node = group_.definition(flag);
  if (node != nullptr && !group_.is_uniform(flag) && depth > 0) {
    const ir::Values& in = node->operands;
    if (node->op == ir::Op::Not) return in_any_lane(in[0], !truth, depth - 1);
    if (node->op == (truth ? ir::Op::Or : ir::Op::And)) {
      Value* first = in_any_lane(in[0], truth, depth - 1);
      return b_.CreateOr(first, in_any_lane(in[1], truth, depth - 1));
    }
    if (node->op == ir::Op::Unordered && truth &&
        (group_.is_uniform(in[0]) || group_.is_uniform(in[1]))) {
      const auto has_nan = [&](ir::Value x) {
        Value* held = group_.held_like(x, x);
        return group_.in_any_lane(b_.CreateFCmpUNO(held, held));
      };
      Value* first = has_nan(in[0]);
      return b_.CreateOr(first, has_nan(in[1]));
    }
  }
  Value* held = group_.held_like(flag, flag);
  return group_.in_any_lane(truth ? held : b_.CreateNot(held));
}

void Reporter::check(const ir::Node& node) {
  constexpr int kMaxDepth = 3;
  const ir::Value holds = node.operands[0];
  llvm::BasicBlock* passed = group_.new_block("passed");
  // Host code has the same check after each call of the runtime, and one block serves them all.
  const bool is_plain =
      node.operands.size() == 1 && group_.lanes == 1 && group_.target.has_cheap_failures();
  llvm::BasicBlock* failed = is_plain ? plain_failures_[node.site] : nullptr;
  if (failed == nullptr) failed = group_.new_block("failed");
  if (is_plain) plain_failures_[node.site] = failed;
  const ir::Node* test = group_.definition(holds);
  if (Value* proof = test != nullptr ? prove_within(group_, *test) : nullptr) {
    llvm::BasicBlock* by_lane = group_.new_block("check_lanes");
    group_.branch_rarely(b_.CreateNot(proof), by_lane, passed);
    b_.SetInsertPoint(by_lane);
  }
  group_.branch_rarely(in_any_lane(holds, false, kMaxDepth), failed, passed);
  if (failed->empty()) {
    b_.SetInsertPoint(failed);
    jump_to_failure(node.site, llvm::ArrayRef(node.operands).drop_front(),
                    group_.is_uniform(holds) ? group_.mask()
                                             : group_.where(b_.CreateNot(group_.vector(holds))));
  }
  b_.SetInsertPoint(passed);
}

void Reporter::fail(const ir::Node& node) {
  jump_to_failure(node.site, node.operands, group_.mask());
}

void Reporter::warn(const ir::Node& node) {
  if (group_.function.c_abi) return;
  const ir::Value when = node.operands[0];
  group_.rarely(group_.in_any_lane(group_.held_like(when, when)),
                [&] { group_.target.warn(b_, node.get<ir::Warning>(), node.site); });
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
  // LLVM takes quadratic time over a block with very many predecessors.
  constexpr unsigned kMaxArrivals = 128;
  // Each field costs a copy in each predecessor, so failures with few details have blocks of their
  // own.
  const std::size_t count =
      group_.target.has_cheap_failures() ? details.size() / 2 : ir::kMaxDetails;
  FailureBlock& failure = failures_[count];
  if (failure.block != nullptr && failure.fields[0]->getNumIncomingValues() == kMaxArrivals)
    fill(failure);
  if (failure.block == nullptr) {
    failure.block = group_.new_block("failure");
    for (std::size_t k = 0; k < 2 + count; ++k) {
      llvm::Type* type = k < 2 ? b_.getInt32Ty() : b_.getDoubleTy();
      failure.fields.push_back(Builder(failure.block).CreatePHI(type, 0));
    }
  }
  Value* lane = lanes_on == nullptr ? b_.getInt32(0) : group_.first_lane(lanes_on);
  llvm::SmallVector<Value*, 2 + ir::kMaxDetails> values = {b_.getInt32(site), lane};
  for (std::size_t k = 0; k < details.size(); k += 2) {
    values.push_back(detail(details[k], details[k + 1], lane));
  }
  values.resize(failure.fields.size(), llvm::ConstantFP::get(b_.getDoubleTy(), 0));
  for (std::size_t k = 0; k < values.size(); ++k) {
    failure.fields[k]->addIncoming(values[k], b_.GetInsertBlock());
  }
  b_.CreateBr(failure.block);
}

void Reporter::fill(FailureBlock& failure) {
  const Builder::InsertPointGuard guard(b_);
  b_.SetInsertPoint(failure.block);
  const llvm::SmallVector<Value*> details(failure.fields.begin() + 2, failure.fields.end());
  group_.target.fail(b_, failure.fields[0], failure.fields[1], details);
  failure = {};
}

void Reporter::finish() {
  for (FailureBlock& failure : failures_) {
    if (failure.block != nullptr) fill(failure);
  }
}

}  // namespace gk::codegen
