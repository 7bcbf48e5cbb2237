// Arithmetic on LLVM values in the notation of C++, so that a formula reads as a formula.
#pragma once

#include <llvm/Analysis/VectorUtils.h>

#include <cstdint>
#include <vector>

#include "codegen/target.h"

namespace gk::cpu {

// A float or a double, or a vector of them. Each operation emits an instruction, rounded once.
class Real {
 public:
  Real(codegen::Builder& builder, llvm::Value* value) : builder_(&builder), value_(value) {}

  codegen::Builder& builder() const { return *builder_; }
  llvm::Value* value() const { return value_; }
  llvm::Type* type() const { return value_->getType(); }
  int width() const { return static_cast<int>(type()->getScalarSizeInBits()); }
  bool is_double() const { return width() == 64; }
  int lanes() const {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type());
    return vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
  }

  // Others of the same type.
  Real with(llvm::Value* value) const { return {*builder_, value}; }
  Real constant(double number) const { return with(llvm::ConstantFP::get(type(), number)); }
  Real from_bits(llvm::Value* bits) const { return with(builder_->CreateBitCast(bits, type())); }

  llvm::Value* bits() const {
    return builder_->CreateBitCast(value_, type()->getWithNewType(builder_->getIntNTy(width())));
  }

 private:
  codegen::Builder* builder_;
  llvm::Value* value_;
};

// A Real, or a number that takes the type of the Real beside it.
class Operand {
 public:
  Operand(Real real) : value_(real.value()) {}
  Operand(double number) : number_(number) {}
  llvm::Value* beside(Real other) const {
    return value_ != nullptr ? value_ : other.constant(number_).value();
  }

 private:
  llvm::Value* value_ = nullptr;
  double number_ = 0;
};

inline Real operator-(Real a) { return a.with(a.builder().CreateFNeg(a.value())); }
inline Real operator+(Real a, Operand b) {
  return a.with(a.builder().CreateFAdd(a.value(), b.beside(a)));
}
inline Real operator-(Real a, Operand b) {
  return a.with(a.builder().CreateFSub(a.value(), b.beside(a)));
}
inline Real operator-(double a, Real b) { return b.constant(a) - b; }
inline Real operator*(Real a, Operand b) {
  return a.with(a.builder().CreateFMul(a.value(), b.beside(a)));
}
inline Real operator/(Real a, Operand b) {
  return a.with(a.builder().CreateFDiv(a.value(), b.beside(a)));
}

// These are false beside a NaN.
inline llvm::Value* operator<(Real a, Operand b) {
  return a.builder().CreateFCmpOLT(a.value(), b.beside(a));
}
inline llvm::Value* operator>(Real a, Operand b) {
  return a.builder().CreateFCmpOGT(a.value(), b.beside(a));
}
inline llvm::Value* operator==(Real a, Operand b) {
  return a.builder().CreateFCmpOEQ(a.value(), b.beside(a));
}

inline llvm::Value* is_nan(Real a) { return a.builder().CreateFCmpUNO(a.value(), a.value()); }

inline Real select(llvm::Value* condition, Operand yes, Real no) {
  return no.with(no.builder().CreateSelect(condition, yes.beside(no), no.value()));
}

inline Real abs(Real a) {
  return a.with(a.builder().CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a.value()));
}

inline Real trunc(Real a) {
  return a.with(a.builder().CreateUnaryIntrinsic(llvm::Intrinsic::trunc, a.value()));
}

inline Real copysign(Real a, Real sign) {
  return a.with(
      a.builder().CreateBinaryIntrinsic(llvm::Intrinsic::copysign, a.value(), sign.value()));
}

// a * b + c.
inline Real fma(Real a, Operand b, Operand c) {
  return a.with(a.builder().CreateIntrinsic(llvm::Intrinsic::fma, {a.type()},
                                            {a.value(), b.beside(a), c.beside(a)}));
}

// Applies `operation`, which takes and gives `size` lanes (scalars if that is 1), to arguments of
// any power of two of them. Too few are repeated, so that the spare lanes hold nothing unusual.
template <class Operation>
Real in_pieces(llvm::ArrayRef<Real> arguments, int size, Operation&& operation) {
  const Real first = arguments.front();
  codegen::Builder& builder = first.builder();
  const int lanes = first.lanes();
  const auto cut = [&](llvm::Value* whole, int from, int count) -> llvm::Value* {
    const int available = first.with(whole).lanes();
    if (available == count) return whole;
    if (available == 1) return builder.CreateVectorSplat(count, whole);
    if (count == 1) return builder.CreateExtractElement(whole, from);
    std::vector<int> indices;
    for (int i = 0; i < count; ++i) indices.push_back((from + i) % available);
    return builder.CreateShuffleVector(whole, indices);
  };
  std::vector<llvm::Value*> results;
  for (int from = 0; from < lanes; from += size) {
    std::vector<llvm::Value*> pieces;
    for (const Real argument : arguments) pieces.push_back(cut(argument.value(), from, size));
    results.push_back(operation(pieces));
  }
  if (results.size() == 1) return first.with(cut(results.front(), 0, lanes));
  if (size > 1) return first.with(llvm::concatenateVectors(builder, results));
  llvm::Value* whole = llvm::PoisonValue::get(first.type());
  for (int i = 0; i < lanes; ++i) whole = builder.CreateInsertElement(whole, results[i], i);
  return first.with(whole);
}

// A function's value in all lanes but the unusual ones, which the C library must supply.
struct Attempt {
  Real result;
  llvm::Value* unusual = nullptr;  // Null if no argument is.
};

}  // namespace gk::cpu
