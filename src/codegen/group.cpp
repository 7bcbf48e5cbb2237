#include "codegen/group.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include "codegen/emit.h"
#include "codegen/operations.h"

namespace gk::codegen {

llvm::Type* llvm_type(llvm::LLVMContext& context, ir::Type type) {
  switch (type) {
    case ir::Type::Bool:
      return llvm::Type::getInt1Ty(context);
    case ir::Type::Float:
      return llvm::Type::getFloatTy(context);
    case ir::Type::Double:
      return llvm::Type::getDoubleTy(context);
    case ir::Type::Pointer:
      return llvm::PointerType::get(context, 0);
    default:
      return llvm::Type::getIntNTy(context, 8 * ir::size_in_bytes(type));
  }
}

Group::Group(const ir::Function& function, Target& target, Builder& builder, llvm::Value* mask)
    : function(function),
      target(target),
      builder(builder),
      lanes(target.lanes()),
      values_(function.value_count()),
      definitions_(function.value_count()) {
  if (lanes == 1) return;
  mask_ = variable(mask->getType());
  set_mask(mask);
}

llvm::Type* Group::vector_type(llvm::Type* element) const {
  return llvm::FixedVectorType::get(element, lanes);
}

llvm::Type* Group::held_type(ir::Value value) const {
  if (uniformity(value).linear()) return builder.getInt64Ty();
  llvm::Type* element = llvm_type(builder.getContext(), function.type(value));
  return is_uniform(value) ? element : vector_type(element);
}

void Group::define(ir::Value value, llvm::Value* held, const ir::Node* node) {
  values_[value.id] = held;
  definitions_[value.id] = node;
}

bool Group::put_off(const ir::Node& node) {
  constexpr int kMaxNodes = 12;
  int nodes = 1;
  for (const ir::Value operand : node.operands) {
    if (const auto found = put_off_.find(operand); found != put_off_.end()) nodes += found->second;
  }
  if (nodes > kMaxNodes) return false;
  put_off_[node.result()] = nodes;
  return true;
}

void Group::set_progression(ir::Value value, const Progression& progression) {
  progressions_.emplace(value, progression);
}

bool Group::has_progression(ir::Value value) const {
  return ir::is_integer(function.type(value)) &&
         (!is_vector(value) || progressions_.count(value) != 0);
}

std::optional<Progression> Group::progression(ir::Value value) const {
  if (!has_progression(value)) return std::nullopt;
  if (is_vector(value)) return progressions_.at(value);
  return Progression{base(value), uniformity(value).stride, builder.getTrue()};
}

llvm::Value* Group::scalar(ir::Value uniform) const {
  const ir::ValueInfo& info = function[uniform];
  if (info.kind == ir::ValueInfo::Kind::Computed) return values_[uniform.id];
  llvm::Type* type = held_type(uniform);
  if (info.kind == ir::ValueInfo::Kind::Undefined) return llvm::Constant::getNullValue(type);
  if (ir::is_real(info.type)) return llvm::ConstantFP::get(type, info.real);
  return llvm::ConstantInt::get(type, info.integer, ir::is_integer(info.type));
}

llvm::Value* Group::base(ir::Value uniform_or_linear) const {
  if (!is_uniform(uniform_or_linear)) return values_[uniform_or_linear.id];
  return builder.CreateSExt(scalar(uniform_or_linear), builder.getInt64Ty());
}

llvm::Constant* Group::steps(llvm::Type* element, std::int64_t stride) const {
  llvm::SmallVector<llvm::Constant*, 32> steps;
  for (int lane = 0; lane < lanes; ++lane) {
    steps.push_back(llvm::ConstantInt::getSigned(element, lane * stride));
  }
  return llvm::ConstantVector::get(steps);
}

llvm::Value* Group::vector(ir::Value value) const {
  if (put_off_.count(value) != 0) return emit_pure(*this, *definition(value));
  if (is_vector(value)) return values_[value.id];
  if (is_uniform(value)) return builder.CreateVectorSplat(lanes, scalar(value));
  llvm::Type* element = llvm_type(builder.getContext(), function.type(value));
  llvm::Value* first = builder.CreateVectorSplat(lanes, builder.CreateTrunc(base(value), element));
  return builder.CreateAdd(first, steps(element, uniformity(value).stride));
}

llvm::Value* Group::held_like(ir::Value value, ir::Value model) const {
  if (is_uniform(model)) return scalar(value);
  return uniformity(model).linear() ? base(value) : vector(value);
}

llvm::Value* Group::in_lane(ir::Value value, llvm::Value* lane) const {
  if (is_uniform(value)) return scalar(value);
  if (const auto found = in_memory_.find(value); found != in_memory_.end()) {
    llvm::Type* element = held_type(value)->getScalarType();
    return builder.CreateLoad(element, builder.CreateGEP(element, found->second, lane));
  }
  if (is_vector(value)) return builder.CreateExtractElement(vector(value), lane);
  llvm::Value* distance = builder.CreateMul(builder.CreateZExt(lane, builder.getInt64Ty()),
                                            builder.getInt64(uniformity(value).stride));
  return builder.CreateTrunc(builder.CreateAdd(base(value), distance),
                             llvm_type(builder.getContext(), function.type(value)));
}

llvm::Value* Group::mask() const { return mask_ == nullptr ? nullptr : read(mask_); }

void Group::set_mask(llvm::Value* mask) const { builder.CreateStore(mask, mask_); }

llvm::Value* Group::where(llvm::Value* condition) const {
  return builder.CreateAnd(mask(), condition);
}

llvm::Value* Group::in_any_lane(llvm::Value* condition) const {
  return condition->getType()->isVectorTy() ? any(where(condition)) : condition;
}

llvm::Value* Group::in_bit_order(llvm::Value* lanes_on) const {
  const llvm::DataLayout& layout = builder.GetInsertBlock()->getModule()->getDataLayout();
  return layout.isLittleEndian() ? lanes_on : builder.CreateVectorReverse(lanes_on);
}

llvm::Value* Group::bits(llvm::Value* lanes_on) const {
  return builder.CreateBitCast(in_bit_order(lanes_on), builder.getIntNTy(lanes));
}

llvm::Value* Group::any(llvm::Value* lanes_on) const {
  return builder.CreateIsNotNull(bits(lanes_on));
}

llvm::Value* Group::all(llvm::Value* lanes_on) const {
  return builder.CreateIsNull(builder.CreateNot(bits(lanes_on)));
}

llvm::Value* Group::first_lane(llvm::Value* lanes_on) const { return lowest_bit(bits(lanes_on)); }

llvm::Value* Group::lowest_bit(llvm::Value* set) const {
  llvm::Value* count = builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, set, builder.getTrue());
  return builder.CreateZExtOrTrunc(count, builder.getInt32Ty());
}

llvm::AllocaInst* Group::variable(llvm::Type* type) const {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return Builder(&entry, entry.begin()).CreateAlloca(type);
}

llvm::Value* Group::read(llvm::AllocaInst* variable) const {
  return builder.CreateLoad(variable->getAllocatedType(), variable);
}

llvm::BasicBlock* Group::new_block(const char* name) const {
  return llvm::BasicBlock::Create(builder.getContext(), name,
                                  builder.GetInsertBlock()->getParent());
}

void Group::branch_rarely(llvm::Value* condition, llvm::BasicBlock* rare,
                          llvm::BasicBlock* usual) const {
  builder.CreateCondBr(condition, rare, usual,
                       llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
}

void Group::rarely(llvm::Value* condition, llvm::function_ref<void()> code) const {
  llvm::BasicBlock* rare = new_block("rare");
  llvm::BasicBlock* end = new_block("usual");
  branch_rarely(condition, rare, end);
  builder.SetInsertPoint(rare);
  code();
  builder.CreateBr(end);
  builder.SetInsertPoint(end);
}

llvm::Value* Group::choose(llvm::Value* condition, Code rare, Code usual) const {
  llvm::BasicBlock* rare_block = new_block("rare");
  llvm::BasicBlock* usual_block = new_block("usual");
  llvm::BasicBlock* end = new_block("chosen");
  branch_rarely(condition, rare_block, usual_block);
  const auto arm = [&](llvm::BasicBlock*& block, Code code) {
    builder.SetInsertPoint(block);
    llvm::Value* value = code();
    block = builder.GetInsertBlock();
    builder.CreateBr(end);
    return value;
  };
  llvm::Value* rare_value = arm(rare_block, rare);
  llvm::Value* usual_value = arm(usual_block, usual);
  builder.SetInsertPoint(end);
  if (usual_value == nullptr) return nullptr;
  llvm::PHINode* value = builder.CreatePHI(usual_value->getType(), 2);
  value->addIncoming(rare_value, rare_block);
  value->addIncoming(usual_value, usual_block);
  return value;
}

llvm::Value* Group::for_each_lane(const ir::Node& node,
                                  llvm::function_ref<llvm::Value*(llvm::Value*)> code,
                                  int unroll) const {
  if (lanes == 1) return code(builder.getInt32(0));
  llvm::AllocaInst* results = node.results.empty() ? nullptr : variable(held_type(node.result()));
  // Left to itself, LLVM would store a whole vector in each iteration, to pick one element from it.
  for (const ir::Value operand : node.operands) {
    if (!is_vector(operand) || function.type(operand) == ir::Type::Bool) continue;
    builder.CreateStore(vector(operand), in_memory_[operand] = variable(held_type(operand)));
  }
  if (results != nullptr) {
    builder.CreateStore(llvm::Constant::getNullValue(results->getAllocatedType()), results);
  }
  const auto run = [&](llvm::Value* lane) {
    llvm::Value* result = code(lane);
    if (results != nullptr)
      builder.CreateStore(result, builder.CreateGEP(result->getType(), results, lane));
  };
  // `iteration` takes the state and gives the next one.
  const auto repeat = [&](llvm::Value* first, std::uint64_t last,
                          const auto& iteration) -> llvm::Value* {
    llvm::AllocaInst* state = variable(first->getType());
    builder.CreateStore(first, state);
    llvm::BasicBlock* again = new_block("lane");
    llvm::BasicBlock* end = new_block("lanes_done");
    builder.CreateBr(again);
    builder.SetInsertPoint(again);
    llvm::Value* next = iteration(read(state));
    builder.CreateStore(next, state);
    builder.CreateCondBr(builder.CreateICmpNE(next, llvm::ConstantInt::get(next->getType(), last)),
                         again, end);
    builder.SetInsertPoint(end);
    return nullptr;
  };
  const auto those_on = [&] {
    return repeat(bits(mask()), 0, [&](llvm::Value* left) {
      run(lowest_bit(left));
      return builder.CreateAnd(left, builder.CreateSub(left, builder.getIntN(lanes, 1)));
    });
  };
  const auto every_lane = [&] {
    return repeat(builder.getInt64(0), lanes, [&](llvm::Value* first) {
      for (int k = 0; k < unroll; ++k) run(builder.CreateAdd(first, builder.getInt64(k)));
      return builder.CreateAdd(first, builder.getInt64(unroll));
    });
  };
  unroll > 0 && lanes % unroll == 0 ? choose(builder.CreateNot(all(mask())), those_on, every_lane)
                                    : those_on();
  in_memory_.clear();
  return results == nullptr ? nullptr : read(results);
}

}  // namespace gk::codegen
