// Atomic operations, mostly a lane at a time. An operation on integers that has a site keeps R's
// rules for NA and overflow; any other is the machine's.
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "codegen/emit.h"
#include "codegen/operations.h"

namespace gk::codegen {
namespace {

using ir::Atomic;
using llvm::Value;
using Update = llvm::AtomicRMWInst;

constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;

class Element {
 public:
  Element(Group& group, const ir::Node& node, Value* lane, bool is_contended)
      : group_(group),
        b_(group.builder),
        type_(llvm_type(b_.getContext(), group.function.type(node.result()))),
        bits_(b_.getIntNTy(type_->getScalarSizeInBits())),
        alignment_(type_->getScalarSizeInBits() / 8),
        address_(b_.CreateInBoundsGEP(type_, group.in_lane(node.operands[0], lane),
                                      group.in_lane(node.operands[1], lane))),
        is_contended_(is_contended) {}

  Value* read() { return b_.CreateAlignedLoad(type_, address_, alignment_, is_contended_); }

  Value* write(Value* value) {
    b_.CreateAlignedStore(value, address_, alignment_, is_contended_);
    return value;
  }

  // The result is a placeholder, which no one reads.
  Value* prefetch() {
    b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {address_->getType()},
                       {address_, b_.getInt32(1), b_.getInt32(3), b_.getInt32(1)});
    return llvm::Constant::getNullValue(type_);
  }

  Value* exchange(Value* value) {
    if (!is_contended_) return replace([&](Value* /*old*/) { return value; });
    return b_.CreateBitCast(update(Update::Xchg, b_.CreateBitCast(value, bits_)), type_);
  }

  Value* compare_and_swap(Value* expected, Value* value) {
    expected = b_.CreateBitCast(expected, bits_);
    if (!is_contended_) {
      return replace([&](Value* old) {
        return b_.CreateSelect(b_.CreateICmpEQ(b_.CreateBitCast(old, bits_), expected), value, old);
      });
    }
    Value* outcome = b_.CreateAtomicCmpXchg(address_, expected, b_.CreateBitCast(value, bits_),
                                            alignment_, kRelaxed, kRelaxed);
    return b_.CreateBitCast(b_.CreateExtractValue(outcome, 0), type_);
  }

  // Of integers, by an operation that cannot overflow.
  Value* combine(Update::BinOp operation, Value* value, bool keeps_na) {
    if (is_contended_ && !keeps_na) return update(operation, value);
    return replace([&](Value* old) {
      Value* result = llvm::buildAtomicRMWValue(operation, b_, old, value);
      return keeps_na ? b_.CreateSelect(b_.CreateOr(is_na(old), is_na(value)), na(), result)
                      : result;
    });
  }

  Value* add(Value* value, int site) {
    const bool is_real = type_->isFloatingPointTy();
    if (is_contended_ && (is_real || site == 0))
      return update(is_real ? Update::FAdd : Update::Add, value);
    if (is_real) return replace([&](Value* old) { return b_.CreateFAdd(old, value); });
    if (site == 0) return replace([&](Value* old) { return b_.CreateAdd(old, value); });
    const auto has_na = [&](Value* old) { return b_.CreateOr(is_na(old), is_na(value)); };
    const auto gives_na = [&](Value* old) {
      return b_.CreateOr(has_na(old), overflows(old, value));
    };
    // With no other thread to see it, a wrong sum can be corrected on a rare path.
    Value* old = replace([&](Value* found) {
      Value* sum = b_.CreateAdd(found, value);
      return is_contended_ ? b_.CreateSelect(gives_na(found), na(), sum) : sum;
    });
    group_.rarely(gives_na(old), [&] {
      if (!is_contended_) exchange(na());
      group_.rarely(b_.CreateNot(has_na(old)),
                    [&] { group_.target.warn(b_, ir::Warning::IntegerOverflow, site); });
    });
    return old;
  }

  // Gives the old value. If the element is contended, it is an integer.
  Value* replace(llvm::function_ref<Value*(Value*)> change) {
    if (!is_contended_) {
      Value* old = read();
      b_.CreateAlignedStore(change(old), address_, alignment_);
      return old;
    }
    llvm::BasicBlock* attempt = group_.new_block("attempt");
    llvm::BasicBlock* replaced = group_.new_block("replaced");
    b_.CreateBr(attempt);
    b_.SetInsertPoint(attempt);
    Value* old = read();
    Value* wanted = change(old);
    // Most updates of a maximum or of a set of bits change nothing, and so need not contend.
    llvm::BasicBlock* swap = group_.new_block("swap");
    b_.CreateCondBr(b_.CreateICmpEQ(wanted, old), replaced, swap);
    b_.SetInsertPoint(swap);
    group_.branch_rarely(b_.CreateICmpNE(compare_and_swap(old, wanted), old), attempt, replaced);
    b_.SetInsertPoint(replaced);
    return old;
  }

  // Of scalars or vectors.
  Value* overflows(Value* x, Value* y) {
    return emit_overflow_test(b_, llvm::Intrinsic::sadd_with_overflow, {x, y});
  }

  Value* is_na(Value* value) { return b_.CreateICmpEQ(value, na()); }

 private:
  Value* na() const {
    return llvm::ConstantInt::get(type_,
                                  llvm::APInt::getSignedMinValue(type_->getScalarSizeInBits()));
  }

  Value* update(Update::BinOp operation, Value* value) {
    return b_.CreateAtomicRMW(operation, address_, value, alignment_, kRelaxed);
  }

  Group& group_;
  Builder& b_;
  llvm::Type* const type_;
  llvm::Type* const bits_;
  const llvm::Align alignment_;
  Value* const address_;
  const bool is_contended_;
};

Value* lane_by_lane(Group& group, const ir::Node& node, bool is_contended) {
  // A locked instruction holds back the next, so the lanes' cache misses would come one by one.
  if (is_contended && !group.is_uniform(node.operands[1]))
    group.for_each_lane(node,
                        [&](Value* lane) { return Element(group, node, lane, true).prefetch(); });
  const auto code = [&](Value* lane) {
    Element element(group, node, lane, is_contended);
    const auto operand = [&](int k) { return group.in_lane(node.operands[k], lane); };
    switch (node.get<ir::AtomicAccess>().kind) {
      case Atomic::Read:
        return element.read();
      case Atomic::Write:
        return element.write(operand(2));
      case Atomic::Exchange:
        return element.exchange(operand(2));
      case Atomic::Add:
        return element.add(operand(2), node.site);
      case Atomic::Min:  // An integer's NA is its least value, so the machine's minimum is R's.
        return element.combine(Update::Min, operand(2), false);
      case Atomic::Max:
        return element.combine(Update::Max, operand(2), node.site != 0);
      case Atomic::And:
        return element.combine(Update::And, operand(2), node.site != 0);
      case Atomic::Or:
        return element.combine(Update::Or, operand(2), node.site != 0);
      case Atomic::Xor:
        return element.combine(Update::Xor, operand(2), node.site != 0);
      default:
        return element.compare_and_swap(operand(2), operand(3));
    }
  };
  // A plain addition is so short that the loop around it would take as long.
  const bool is_short = !is_contended && node.get<ir::AtomicAccess>().kind == Atomic::Add;
  return group.for_each_lane(node, code, is_short ? 4 : 0);
}

// Lanes that add to one element add their sum, and work out the old values among themselves.
Value* add_together(Group& group, const ir::Node& node, bool is_contended) {
  Builder& b = group.builder;
  Value* values = group.vector(node.operands[2]);
  llvm::Type* type = values->getType();
  const bool is_real = type->isFPOrFPVectorTy();
  Value* zeros =
      is_real ? llvm::ConstantFP::getNegativeZero(type) : llvm::Constant::getNullValue(type);
  const auto add = [&](Value* x, Value* y) {
    return is_real ? b.CreateFAdd(x, y) : b.CreateAdd(x, y);
  };
  const auto shifted = [&](Value* x, int distance) {
    llvm::SmallVector<int, ir::kWarpSize> sources;
    for (int lane = 0; lane < group.lanes; ++lane) sources.push_back(group.lanes + lane - distance);
    return b.CreateShuffleVector(zeros, x, sources);
  };
  Value* addends = b.CreateSelect(group.mask(), values, zeros);
  Value* sums = addends;
  for (int distance = 1; distance < group.lanes; distance *= 2)
    sums = add(shifted(sums, distance), sums);
  Value* total = b.CreateExtractElement(sums, group.lanes - 1);
  const auto olds = [&](Value* old) {
    return add(b.CreateVectorSplat(group.lanes, old), shifted(sums, 1));
  };
  Element element(group, node, nullptr, is_contended);
  if (is_real) return olds(element.add(total, node.site));
  // Beyond this size, which NA is too, the lanes' sum could overflow.
  const std::uint64_t bound = (std::uint64_t{1} << (type->getScalarSizeInBits() - 1)) / group.lanes;
  Value* is_large =
      b.CreateICmpUGE(b.CreateBinaryIntrinsic(llvm::Intrinsic::abs, addends, b.getFalse()),
                      llvm::ConstantInt::get(type, bound));
  Value* is_unusual = nullptr;
  Value* old = element.replace([&](Value* found) {
    Value* overflows = element.overflows(b.CreateVectorSplat(group.lanes, found), sums);
    is_unusual = b.CreateOr(element.is_na(found), group.any(b.CreateOr(is_large, overflows)));
    return b.CreateSelect(is_unusual, found, b.CreateAdd(found, total));
  });
  return group.choose(
      is_unusual, [&] { return lane_by_lane(group, node, is_contended); },
      [&] { return olds(old); });
}

}  // namespace

Value* emit_atomic(Group& group, const ir::Node& node) {
  const bool has_one_target = group.lanes > 1 && node.get<ir::AtomicAccess>().kind == Atomic::Add &&
                              group.is_uniform(node.operands[0]) &&
                              group.is_uniform(node.operands[1]);
  const auto emit = has_one_target ? add_together : lane_by_lane;
  Value* is_contended = group.target.is_contended(group.builder, node.operands[0]);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(is_contended))
    return emit(group, node, known->isOne());
  return group.choose(
      is_contended, [&] { return emit(group, node, true); },
      [&] { return emit(group, node, false); });
}

}  // namespace gk::codegen
