// Atomic operations, a lane at a time. Integer addition keeps R's rules for NA and overflow.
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
  Element(Group& group, const ir::Node& node, Value* lane)
      : group_(group),
        b_(group.builder),
        type_(llvm_type(b_.getContext(), group.function.type(node.result()))),
        bits_(b_.getIntNTy(type_->getScalarSizeInBits())),
        alignment_(type_->getScalarSizeInBits() / 8),
        address_(b_.CreateInBoundsGEP(type_, group.in_lane(node.operands[0], lane),
                                      group.in_lane(node.operands[1], lane))),
        is_contested_(group.target.is_contested(node.operands[0])) {}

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
    // Adding to an NA would let other threads see a number there until it was mended.
    Value* seen = b_.CreateAlignedLoad(type_, address_, alignment_, true);
    return group_.choose(
        is_na(seen), [&] { return na(); },
        [&] { return mend(update(Update::Add, value), value, site); });
  }

 private:
  Value* na() const {
    return llvm::ConstantInt::get(type_,
                                  llvm::APInt::getSignedMinValue(type_->getScalarSizeInBits()));
  }
  Value* is_na(Value* value) { return b_.CreateICmpEQ(value, na()); }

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

}  // namespace

Value* emit_atomic(Group& group, const ir::Node& node) {
  return group.for_each_lane(node, [&](Value* lane) {
    Element element(group, node, lane);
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
  });
}

}  // namespace gk::emit
