// Atomic operations, mostly a lane at a time. Integer addition keeps R's rules for NA and overflow.
#include "emit/emit.h"
#include "emit/operations.h"

namespace gk::emit {
namespace {

using ir::Atomic;
using llvm::Value;
using Update = llvm::AtomicRMWInst;

constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;

class Element {
 public:
  Element(Group& group, const ir::Node& node, Value* lane, bool is_contested)
      : group_(group),
        b_(group.builder),
        type_(llvm_type(b_.getContext(), group.function.type(node.result()))),
        bits_(b_.getIntNTy(type_->getScalarSizeInBits())),
        alignment_(type_->getScalarSizeInBits() / 8),
        address_(b_.CreateInBoundsGEP(type_, group.in_lane(node.operands[0], lane),
                                      group.in_lane(node.operands[1], lane))),
        is_contested_(is_contested) {}

  Value* read() { return b_.CreateAlignedLoad(type_, address_, alignment_, is_contested_); }

  Value* exchange(Value* value) {
    if (!is_contested_) return replace([&](Value* /*old*/) { return value; });
    return b_.CreateBitCast(update(Update::Xchg, b_.CreateBitCast(value, bits_)), type_);
  }

  Value* compare_and_swap(Value* expected, Value* value) {
    expected = b_.CreateBitCast(expected, bits_);
    if (!is_contested_) {
      return replace([&](Value* old) {
        return b_.CreateSelect(b_.CreateICmpEQ(b_.CreateBitCast(old, bits_), expected), value, old);
      });
    }
    Value* outcome = b_.CreateAtomicCmpXchg(address_, expected, b_.CreateBitCast(value, bits_),
                                            alignment_, kRelaxed, kRelaxed);
    return b_.CreateBitCast(b_.CreateExtractValue(outcome, 0), type_);
  }

  Value* minimum(Value* value) {
    if (is_contested_) return update(Update::Min, value);
    return replace(
        [&](Value* old) { return b_.CreateSelect(b_.CreateICmpSLT(value, old), value, old); });
  }

  Value* add(Value* value, int site) {
    if (type_->isFloatingPointTy()) {
      if (is_contested_) return update(Update::FAdd, value);
      return replace([&](Value* old) { return b_.CreateFAdd(old, value); });
    }
    if (!is_contested_)
      return mend(replace([&](Value* old) { return b_.CreateAdd(old, value); }), value, site);
    // Adding an NA, or to one, would let other threads see a number there until it was mended.
    Value* seen = b_.CreateAlignedLoad(type_, address_, alignment_, true);
    return group_.choose(
        b_.CreateOr(is_na(seen), is_na(value)), [&] { return exchange(na()); },
        [&] { return mend(update(Update::Add, value), value, site); });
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

  Value* replace(llvm::function_ref<Value*(Value*)> change) {
    Value* old = read();
    b_.CreateAlignedStore(change(old), address_, alignment_);
    return old;
  }

  // The machine's addition is far faster under contention than a loop of compare-and-swap. Whoever
  // finds that it should have given NA stores one, and any addition after the last such store
  // finds that too, so the element ends as NA.
  Value* mend(Value* old, Value* value, int site) {
    Value* sum = b_.CreateBinaryIntrinsic(llvm::Intrinsic::sadd_with_overflow, old, value);
    Value* had_na = b_.CreateOr(is_na(old), is_na(value));
    Value* overflows =
        b_.CreateOr(b_.CreateExtractValue(sum, 1), is_na(b_.CreateExtractValue(sum, 0)));
    group_.rarely(b_.CreateOr(had_na, overflows), [&] {
      exchange(na());
      group_.rarely(b_.CreateNot(had_na),
                    [&] { group_.target.warn(b_, ir::Warning::IntegerOverflow, site); });
    });
    return old;
  }

  Group& group_;
  Builder& b_;
  llvm::Type* const type_;
  llvm::Type* const bits_;
  const llvm::Align alignment_;
  Value* const address_;
  const bool is_contested_;
};

Value* lane_by_lane(Group& group, const ir::Node& node, bool is_contested) {
  const auto code = [&](Value* lane) {
    Element element(group, node, lane, is_contested);
    const auto operand = [&](int k) { return group.in_lane(node.operands[k], lane); };
    switch (static_cast<Atomic>(node.selector)) {
      case Atomic::Read:
        return element.read();
      case Atomic::Exchange:
        return element.exchange(operand(2));
      case Atomic::Add:
        return element.add(operand(2), node.site);
      case Atomic::Min:
        return element.minimum(operand(2));
      default:
        return element.compare_and_swap(operand(2), operand(3));
    }
  };
  // A plain addition is so short that the loop around it would take as long.
  const bool is_short = !is_contested && static_cast<Atomic>(node.selector) == Atomic::Add;
  return group.for_each_lane(node, code, is_short ? 4 : 0);
}

// Lanes that add to one element add their sum, and work out the old values among themselves.
Value* add_together(Group& group, const ir::Node& node, bool is_contested) {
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
  const auto together = [&]() -> Value* {
    Value* sums = b.CreateSelect(group.mask(), values, zeros);
    for (int distance = 1; distance < group.lanes; distance *= 2)
      sums = add(shifted(sums, distance), sums);
    Element element(group, node, nullptr, is_contested);
    Value* old = element.add(b.CreateExtractElement(sums, group.lanes - 1), node.site);
    Value* firsts = b.CreateVectorSplat(group.lanes, old);
    Value* olds = add(firsts, shifted(sums, 1));
    return is_real ? olds : b.CreateSelect(element.is_na(old), firsts, olds);
  };
  if (is_real) return together();
  // Beyond this size, which NA is too, the lanes' sum could overflow.
  const std::uint64_t bound = (std::uint64_t{1} << (type->getScalarSizeInBits() - 1)) / group.lanes;
  Value* is_large =
      b.CreateICmpUGE(b.CreateBinaryIntrinsic(llvm::Intrinsic::abs, values, b.getFalse()),
                      llvm::ConstantInt::get(type, bound));
  return group.choose(
      group.in_any_lane(is_large), [&] { return lane_by_lane(group, node, is_contested); },
      together);
}

}  // namespace

Value* emit_atomic(Group& group, const ir::Node& node) {
  const bool has_one_target =
      group.lanes > 1 && static_cast<Atomic>(node.selector) == Atomic::Add &&
      group.is_uniform(node.operands[0]) && group.is_uniform(node.operands[1]);
  const auto emit = has_one_target ? add_together : lane_by_lane;
  Value* is_contested = group.target.is_contested(group.builder, node.operands[0]);
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(is_contested))
    return emit(group, node, known->isOne());
  return group.choose(
      is_contested, [&] { return emit(group, node, true); },
      [&] { return emit(group, node, false); });
}

}  // namespace gk::emit
