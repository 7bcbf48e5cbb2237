// Pure operations. The same code serves scalars and vectors.
#include <llvm/IR/PatternMatch.h>

#include "codegen/emit.h"
#include "codegen/operations.h"
#include "ir/error.h"

namespace gk::codegen {
namespace {

using ir::Op;
using ir::Type;
using Operands = llvm::ArrayRef<llvm::Value*>;
namespace Intrinsic = llvm::Intrinsic;

llvm::Value* convert(Builder& b, llvm::Value* value, Type from, Type to, llvm::Type* type) {
  const bool is_signed = ir::is_integer(from);
  if (ir::is_real(from) && ir::is_real(to)) return b.CreateFPCast(value, type);
  if (ir::is_real(to)) return is_signed ? b.CreateSIToFP(value, type) : b.CreateUIToFP(value, type);
  if (!ir::is_real(from)) return b.CreateIntCast(value, type, is_signed);
  return b.CreateFreeze(to == Type::Byte ? b.CreateFPToUI(value, type)
                                         : b.CreateFPToSI(value, type));
}

llvm::Value* on_reals(const Group& group, const ir::Node& node, Operands in) {
  Builder& b = group.builder;
  switch (node.op) {
    case Op::Add:
      return b.CreateFAdd(in[0], in[1]);
    case Op::Sub:
      return b.CreateFSub(in[0], in[1]);
    case Op::Mul:
      return b.CreateFMul(in[0], in[1]);
    case Op::Div:
      return b.CreateFDiv(in[0], in[1]);
    case Op::Neg:
      return b.CreateFNeg(in[0]);
    case Op::Abs:
      return b.CreateUnaryIntrinsic(Intrinsic::fabs, in[0]);
    case Op::Min:
      return b.CreateSelect(b.CreateFCmpOLT(in[1], in[0]), in[1], in[0]);
    case Op::Max:
      return b.CreateSelect(b.CreateFCmpOLT(in[0], in[1]), in[1], in[0]);
    case Op::Sqrt:
      return b.CreateUnaryIntrinsic(Intrinsic::sqrt, in[0]);
    case Op::Floor:
      return b.CreateUnaryIntrinsic(Intrinsic::floor, in[0]);
    case Op::Ceil:
      return b.CreateUnaryIntrinsic(Intrinsic::ceil, in[0]);
    case Op::Trunc:
      return b.CreateUnaryIntrinsic(Intrinsic::trunc, in[0]);
    case Op::Round:
      return b.CreateUnaryIntrinsic(Intrinsic::rint, in[0]);
    case Op::Fma:
      return b.CreateIntrinsic(Intrinsic::fma, {in[0]->getType()}, in);
    case Op::Equal:
      return b.CreateFCmpOEQ(in[0], in[1]);
    case Op::Less:
      return b.CreateFCmpOLT(in[0], in[1]);
    case Op::LessEqual:
      return b.CreateFCmpOLE(in[0], in[1]);
    case Op::Unordered:
      return b.CreateFCmpUNO(in[0], in[1]);
    case Op::Math: {
      // The routines lean on the order of their own steps.
      const Builder::FastMathFlagGuard guard(b);
      b.clearFastMathFlags();
      llvm::Value* mask = in[0]->getType()->isVectorTy() ? group.mask() : nullptr;
      return group.target.math(b, node.get<ir::MathFunction>(), in, mask);
    }
    default:
      throw InternalError(std::string("no real form of ") + ir::info(node.op).name);
  }
}

llvm::Value* on_integers(Builder& b, Op op, Type type, Operands in) {
  const auto less = [&](llvm::Value* x, llvm::Value* y) {
    return ir::is_integer(type) ? b.CreateICmpSLT(x, y) : b.CreateICmpULT(x, y);
  };
  const auto shift_count = [&] { return b.CreateAnd(in[1], 8 * ir::size_in_bytes(type) - 1); };
  switch (op) {
    case Op::Add:
      return b.CreateAdd(in[0], in[1]);
    case Op::Sub:
      return b.CreateSub(in[0], in[1]);
    case Op::Mul:
      return b.CreateMul(in[0], in[1]);
    case Op::Neg:
      return b.CreateNeg(in[0]);
    case Op::Abs:
      return b.CreateBinaryIntrinsic(Intrinsic::abs, in[0], b.getFalse());
    case Op::Min:
      return b.CreateSelect(less(in[1], in[0]), in[1], in[0]);
    case Op::Max:
      return b.CreateSelect(less(in[0], in[1]), in[1], in[0]);
    case Op::And:
      return b.CreateAnd(in[0], in[1]);
    case Op::Or:
      return b.CreateOr(in[0], in[1]);
    case Op::Xor:
      return b.CreateXor(in[0], in[1]);
    case Op::Not:
      return b.CreateNot(in[0]);
    case Op::CountBits:
      return b.CreateUnaryIntrinsic(Intrinsic::ctpop, in[0]);
    case Op::ShiftLeft:
      return b.CreateShl(in[0], shift_count());
    case Op::ShiftRight:
      return b.CreateLShr(in[0], shift_count());
    case Op::Equal:
      return b.CreateICmpEQ(in[0], in[1]);
    case Op::Less:
      return less(in[0], in[1]);
    case Op::LessEqual:
      return b.CreateNot(less(in[1], in[0]));
    case Op::Within:
      return b.CreateICmpULT(b.CreateSub(in[0], llvm::ConstantInt::get(in[0]->getType(), 1)),
                             in[1]);
    case Op::AddOverflows:
      return emit_overflow_test(b, Intrinsic::sadd_with_overflow, in);
    case Op::SubOverflows:
      return emit_overflow_test(b, Intrinsic::ssub_with_overflow, in);
    case Op::MulOverflows:
      return emit_overflow_test(b, Intrinsic::smul_with_overflow, in);
    default:
      throw InternalError(std::string("no integer form of ") + ir::info(op).name);
  }
}

}  // namespace

llvm::Value* emit_overflow_test(Builder& b, Intrinsic::ID operation, Operands in) {
  llvm::Type* type = in[0]->getType();
  const unsigned bits = type->getScalarSizeInBits();
  llvm::Value* least = llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(bits));
  if (operation == Intrinsic::smul_with_overflow && bits == 64 && type->isVectorTy()) {
    // Vector units lack the high half. A product that wrapped is 2^64 or more from the real one.
    llvm::Type* reals = type->getWithNewType(b.getDoubleTy());
    llvm::Value* product = b.CreateMul(in[0], in[1]);
    llvm::Value* estimate =
        b.CreateFMul(b.CreateSIToFP(in[0], reals), b.CreateSIToFP(in[1], reals));
    llvm::Value* gap = b.CreateUnaryIntrinsic(
        Intrinsic::fabs, b.CreateFSub(estimate, b.CreateSIToFP(product, reals)));
    return b.CreateOr(b.CreateFCmpOGT(gap, llvm::ConstantFP::get(reals, 0x1p62)),
                      b.CreateICmpEQ(product, least));
  }
  // A positive constant can take a number past only one end, so one comparison tells.
  const llvm::APInt* constant = nullptr;
  if (operation != Intrinsic::smul_with_overflow &&
      llvm::PatternMatch::match(in[1], llvm::PatternMatch::m_APInt(constant)) &&
      constant->isStrictlyPositive()) {
    return operation == Intrinsic::sadd_with_overflow
               ? b.CreateICmpSGE(in[0], b.CreateSub(least, in[1]))
               : b.CreateICmpSLE(in[0], b.CreateAdd(least, in[1]));
  }
  llvm::Value* pair = b.CreateBinaryIntrinsic(operation, in[0], in[1]);
  return b.CreateOr(b.CreateExtractValue(pair, 1),
                    b.CreateICmpEQ(b.CreateExtractValue(pair, 0), least));
}

llvm::Value* emit_pure(const Group& group, const ir::Node& node) {
  Builder& b = group.builder;
  const ir::Value result = node.result();
  llvm::Type* held = group.held_type(result);
  if (node.op == Op::Geometry) {
    return b.CreateZExt(group.target.geometry(b, node.get<ir::GeometryQuery>().which,
                                              node.get<ir::GeometryQuery>().axis),
                        held);
  }
  if (node.op == Op::LocalOffset) {
    llvm::Value* row = b.CreateMul(group.held_like(node.operands[0], result),
                                   llvm::ConstantInt::get(held, group.lanes));
    return held->isVectorTy() ? b.CreateAdd(row, group.steps(b.getInt64Ty(), 1)) : row;
  }
  if (node.op == Op::Advance) {
    return b.CreateGEP(b.getInt8Ty(), group.held_like(node.operands[0], result),
                       group.held_like(node.operands[1], result));
  }
  if (node.op == Op::Select) {
    const ir::Value condition = node.operands[0];
    return b.CreateSelect(
        group.is_uniform(condition) ? group.scalar(condition) : group.vector(condition),
        group.held_like(node.operands[1], result), group.held_like(node.operands[2], result));
  }

  llvm::SmallVector<llvm::Value*, 3> in;
  for (const ir::Value operand : node.operands) {
    // The steps of linear operands may cancel, and then the first lane's result is everyone's.
    const bool cancels = group.is_uniform(result) && !group.is_uniform(operand);
    in.push_back(cancels ? b.CreateTrunc(group.base(operand), held)
                         : group.held_like(operand, result));
  }
  const Type type = group.function.type(node.operands[0]);
  switch (node.op) {
    case Op::Convert:
      return convert(b, in[0], type, group.function.type(result), held);
    case Op::Reinterpret:
      return b.CreateBitCast(in[0], held);
    case Op::MulLow:
      return group.target.multiply_low_halves(b, in[0], in[1]);
    case Op::FloorDiv:
    case Op::FloorMod:
      return emit_floor_division(group, node.op, in[0], in[1]);
    default:
      return ir::is_real(type) ? on_reals(group, node, in) : on_integers(b, node.op, type, in);
  }
}

}  // namespace gk::codegen
