// R's `%/%` and `%%`.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "codegen/operations.h"

namespace gk::codegen {
namespace {

namespace Intrinsic = llvm::Intrinsic;
namespace Match = llvm::PatternMatch;
using llvm::Value;

// 1 / y as doubles of this type, by one scalar division, or null if the lanes' divisors may differ.
Value* shared_inverse(Builder& b, Value* y, llvm::Type* reals) {
  Value* divisor = llvm::getSplatValue(y);
  if (divisor == nullptr) return nullptr;
  if (divisor->getType()->isIntegerTy()) divisor = b.CreateSIToFP(divisor, b.getDoubleTy());
  return b.CreateVectorSplat(llvm::cast<llvm::VectorType>(reals)->getElementCount(),
                             b.CreateFDiv(llvm::ConstantFP::get(b.getDoubleTy(), 1), divisor));
}

// Vector units divide only reals. For integers of up to 49 bits, a double is too fine to round
// across a whole number.
Value* quotient_by_reals(Builder& b, Value* x, Value* y) {
  llvm::Type* reals = x->getType()->getWithNewType(b.getDoubleTy());
  Value* dividend = b.CreateSIToFP(x, reals);
  Value* ratio = nullptr;
  if (Value* inverse = shared_inverse(b, y, reals)) {
    // Half a step keeps an exact multiple from falling short.
    Value* half_step = b.CreateFMul(b.CreateUnaryIntrinsic(Intrinsic::fabs, inverse),
                                    llvm::ConstantFP::get(reals, 0.5));
    ratio = b.CreateFAdd(b.CreateFMul(dividend, inverse), half_step);
  } else {
    ratio = b.CreateFDiv(dividend, b.CreateSIToFP(y, reals));
  }
  return b.CreateFreeze(
      b.CreateFPToSI(b.CreateUnaryIntrinsic(Intrinsic::floor, ratio), x->getType()));
}

Value* machine_quotient(Builder& b, Value* x, Value* y) {
  llvm::Type* type = x->getType();
  // Dividing by 0, or the least integer by -1, would trap.
  Value* one = llvm::ConstantInt::get(type, 1);
  Value* is_unit_or_zero = b.CreateICmpULE(b.CreateAdd(y, one), llvm::ConstantInt::get(type, 2));
  Value* divisor = b.CreateSelect(is_unit_or_zero, one, y);
  Value* quotient = b.CreateSDiv(x, divisor);
  Value* rest = b.CreateSub(x, b.CreateMul(quotient, divisor));
  Value* rounded_up = b.CreateAnd(b.CreateIsNotNull(rest), b.CreateIsNeg(b.CreateXor(rest, y)));
  return b.CreateSelect(is_unit_or_zero, b.CreateMul(x, y),
                        b.CreateSub(quotient, b.CreateZExt(rounded_up, type)));
}

Value* integer_quotient(const Group& group, Value* x, Value* y) {
  Builder& b = group.builder;
  llvm::Type* type = x->getType();
  const llvm::APInt* constant = nullptr;
  const bool is_constant = Match::match(y, Match::m_APInt(constant));
  if (is_constant && constant->isStrictlyPositive() && constant->isPowerOf2()) {
    return b.CreateAShr(x, constant->logBase2());
  }
  const auto by_machine = [&] { return machine_quotient(b, x, y); };
  if (!type->isVectorTy()) return by_machine();
  const auto by_reals = [&] { return quotient_by_reals(b, x, y); };
  if (type->getScalarSizeInBits() == 32) return is_constant ? by_machine() : by_reals();
  // The machine would take 64-bit lanes one by one.
  const auto is_large = [&](Value* number) {
    constexpr std::int64_t kLimit = std::int64_t{1} << 49;
    return b.CreateICmpUGT(b.CreateAdd(number, llvm::ConstantInt::get(type, kLimit)),
                           llvm::ConstantInt::get(type, 2 * kLimit));
  };
  return group.choose(group.in_any_lane(b.CreateOr(is_large(x), is_large(y))), by_machine,
                      by_reals);
}

class RealDivision {
 public:
  RealDivision(const Group& group, Value* x, Value* y)
      : group_(group),
        b_(group.builder),
        x_(x),
        y_(y),
        ratio_(b_.CreateFDiv(x, y)),
        whole_(floor(ratio_)),
        rest_(subtract_multiple(x, whole_)) {}

  Value* quotient() {
    Value* under = b_.CreateSelect(b_.CreateFCmpOGE(abs(rest_), abs(y_)), number(1), number(0));
    Value* corrected = b_.CreateFAdd(whole_, b_.CreateSelect(opposes_y(rest_), number(-1), under));
    Value* small = b_.CreateSelect(opposes_y(x_), number(-1), number(0));
    Value* is_integral = b_.CreateFCmpUGT(abs(ratio_), number(is_double() ? 0x1p53 : 0x1p24));
    return b_.CreateSelect(
        is_integral, ratio_,
        b_.CreateSelect(b_.CreateFCmpOLT(abs(ratio_), number(1)), small, corrected));
  }

  Value* remainder() {
    Value* unsettled = b_.CreateOr(opposes_y(rest_), b_.CreateFCmpUGE(abs(rest_), abs(y_)));
    // R's zero remainder is never -0, except that an infinite divisor leaves a zero as it is.
    Value* usual = b_.CreateFAdd(rest_, number(0));
    const auto rare = [&] {
      Value* is_kept = b_.CreateAnd(b_.CreateFCmpOEQ(x_, number(0)),
                                    b_.CreateFCmpOEQ(abs(y_), number(HUGE_VAL)));
      Value* settled = b_.CreateSelect(is_kept, x_, b_.CreateFAdd(settle(), number(0)));
      return b_.CreateSelect(unsettled, settled, usual);
    };
    return group_.choose(group_.in_any_lane(unsettled), rare, [&] { return usual; });
  }

 private:
  bool is_double() const { return x_->getType()->getScalarType()->isDoubleTy(); }
  Value* number(double value) const { return llvm::ConstantFP::get(x_->getType(), value); }
  Value* abs(Value* value) { return b_.CreateUnaryIntrinsic(Intrinsic::fabs, value); }
  Value* floor(Value* value) { return b_.CreateUnaryIntrinsic(Intrinsic::floor, value); }
  Value* fma(Value* a, Value* b, Value* c) {
    return b_.CreateIntrinsic(Intrinsic::fma, {a->getType()}, {a, b, c});
  }

  Value* opposes_y(Value* value) {
    return b_.CreateSelect(b_.CreateFCmpOLT(y_, number(0)), b_.CreateFCmpOGT(value, number(0)),
                           b_.CreateFCmpOLT(value, number(0)));
  }

  Value* leading_bit(Value* value) {
    llvm::Type* bits = value->getType()->getWithNewType(b_.getInt64Ty());
    return b_.CreateBitCast(b_.CreateAnd(b_.CreateBitCast(value, bits), 0x7ffULL << 52),
                            value->getType());
  }

  // from - times * y. R rounds the product to the 64 bits of x86's long double, and so do we.
  Value* subtract_multiple(Value* from, Value* times) {
    const llvm::APFloat* constant = nullptr;
    Value* high = b_.CreateFMul(times, y_);
    if (Match::match(y_, Match::m_APFloat(constant)) && constant->getExactInverse(nullptr)) {
      return b_.CreateFSub(from, high);
    }
    Value* low = fma(times, y_, b_.CreateFNeg(high));
    if (is_double()) {
      Value* rounder = b_.CreateFMul(leading_bit(high), number(0x1.8p-11));
      low = b_.CreateFSub(b_.CreateFAdd(low, rounder), rounder);
    }
    return b_.CreateFSub(b_.CreateFSub(from, high), low);
  }

  // The remainder when the rounded ratio was not good enough.
  Value* settle() {
    if (!is_double()) {
      Value* mask = x_->getType()->isVectorTy() ? group_.mask() : nullptr;
      Value* exact = group_.target.math(b_, ir::MathFunction::Fmod, {x_, y_}, mask);
      return b_.CreateSelect(opposes_y(exact), b_.CreateFAdd(exact, y_), exact);
    }
    Value* again = subtract_multiple(rest_, floor(b_.CreateFDiv(rest_, y_)));
    // A ratio beyond 2^100 leaves no true digit, and R's answer is then as good as always 0.
    again = b_.CreateSelect(b_.CreateFCmpOGE(abs(again), abs(y_)), number(0), again);
    again = b_.CreateSelect(opposes_y(again), b_.CreateFAdd(again, y_), again);
    // With |x| < |y| the answer is x or x + y, but R makes it 0 where its own sum equals y.
    Value* half_step =
        b_.CreateFMul(leading_bit(b_.CreateFMul(y_, number(1 - 0x1p-53))), number(0x1p-64));
    Value* vanishes = b_.CreateAnd(b_.CreateFCmpOLE(abs(x_), half_step),
                                   b_.CreateFCmpOLE(abs(y_), number(0x1p52)));
    Value* wrapped = b_.CreateSelect(vanishes, number(0), b_.CreateFAdd(x_, y_));
    return b_.CreateSelect(b_.CreateFCmpOLT(abs(x_), abs(y_)),
                           b_.CreateSelect(opposes_y(x_), wrapped, x_), again);
  }

  const Group& group_;
  Builder& b_;
  Value* x_;
  Value* y_;
  Value* ratio_;
  Value* whole_;
  Value* rest_;
};

// With an integral divisor that all lanes share, the remainder from the nearest multiple is exact,
// and a product with the inverse finds that multiple.
Value* real_remainder(const Group& group, Value* x, Value* y) {
  Builder& b = group.builder;
  llvm::Type* type = x->getType();
  const auto in_general = [&] { return RealDivision(group, x, y).remainder(); };
  Value* divisor = type->isVectorTy() ? llvm::getSplatValue(y) : y;
  const llvm::APFloat* constant = nullptr;
  // For a power of two, one lane has a short path in general too.
  const auto suits_constant = [&] {
    return constant->isInteger() && (type->isVectorTy() || !constant->getExactInverse(nullptr));
  };
  if (divisor == nullptr || !divisor->getType()->isDoubleTy() || !group.target.has_fma() ||
      (Match::match(y, Match::m_APFloat(constant)) && !suits_constant())) {
    return in_general();
  }
  const auto number = [](Value* model, double value) {
    return llvm::ConstantFP::get(model->getType(), value);
  };
  const auto fma = [&](Value* first, Value* second, Value* addend) {
    return b.CreateIntrinsic(Intrinsic::fma, {type}, {first, second, addend});
  };
  Value* rounder = number(x, 0x1.8p52);
  Value* inverse = type->isVectorTy() ? shared_inverse(b, y, type) : b.CreateFDiv(number(y, 1), y);
  Value* times = b.CreateFSub(fma(x, inverse, rounder), rounder);
  Value* nearest = fma(b.CreateFNeg(times), y, x);
  Value* rest = b.CreateFAdd(
      nearest, b.CreateSelect(b.CreateFCmpOLT(nearest, number(x, 0)), y, number(x, 0)));

  Value* suits =
      b.CreateAnd({b.CreateFCmpOEQ(b.CreateUnaryIntrinsic(Intrinsic::floor, divisor), divisor),
                   b.CreateFCmpOGE(divisor, number(divisor, 1)),
                   b.CreateFCmpOLE(divisor, number(divisor, 0x1p50))});
  // A tiny negative number comes to the divisor itself, and R has its own rule for that.
  Value* unusual =
      b.CreateOr(b.CreateFCmpOGT(b.CreateUnaryIntrinsic(Intrinsic::fabs, x), number(x, 0x1p50)),
                 b.CreateFCmpOEQ(rest, y));
  return group.choose(b.CreateOr(b.CreateNot(suits), group.in_any_lane(unusual)), in_general,
                      [&] { return rest; });
}

Value* integer_remainder(const Group& group, Value* x, Value* y) {
  Builder& b = group.builder;
  const auto in_general = [&] {
    return b.CreateSub(x, b.CreateMul(integer_quotient(group, x, y), y));
  };
  if (x->getType()->isVectorTy() || llvm::isa<llvm::Constant>(y)) return in_general();
  // A cyclic subscript is usually in range already.
  Value* is_inside = b.CreateAnd(b.CreateIsNotNeg(x), b.CreateICmpSLT(x, y));
  return group.choose(b.CreateNot(is_inside), in_general, [&] { return x; });
}

}  // namespace

Value* emit_floor_division(const Group& group, ir::Op op, Value* x, Value* y) {
  const Builder::FastMathFlagGuard guard(group.builder);
  group.builder.clearFastMathFlags();
  const bool is_real = x->getType()->isFPOrFPVectorTy();
  if (op == ir::Op::FloorMod)
    return is_real ? real_remainder(group, x, y) : integer_remainder(group, x, y);
  return is_real ? RealDivision(group, x, y).quotient() : integer_quotient(group, x, y);
}

}  // namespace gk::codegen
