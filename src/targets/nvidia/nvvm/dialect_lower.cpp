#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include <cmath>
#include <vector>

#include "ir/error.h"
#include "targets/nvidia/codegen/libdevice.h"
#include "targets/nvidia/nvvm/dialect.h"

namespace gk::nvidia {
namespace {

namespace intrinsic = llvm::Intrinsic;
using llvm::APInt;
using llvm::Value;

// Rewrites one instruction. Each rule emits ahead of it, and returns the value that takes its
// place.
class Rewriter {
 public:
  explicit Rewriter(llvm::Instruction& instruction)
      : old_(instruction), type_(instruction.getType()), builder_(&instruction) {}

  void run() {
    Value* replacement = rewrite();
    if (replacement == &old_) return;
    if (!old_.use_empty()) {
      old_.replaceAllUsesWith(replacement ? replacement : llvm::UndefValue::get(type_));
    }
    old_.eraseFromParent();
  }

 private:
  Value* operand(unsigned index) const { return old_.getOperand(index); }
  Value* keep() const { return &old_; }
  llvm::Constant* integer(const APInt& value) const { return llvm::ConstantInt::get(type_, value); }
  unsigned width() const { return type_->getScalarSizeInBits(); }
  llvm::Type* bits_type(llvm::Type* type) {
    return type->getWithNewType(builder_.getIntNTy(
        old_.getModule()->getDataLayout().getTypeSizeInBits(type->getScalarType())));
  }
  Value* bits_of(Value* value) {
    return builder_.CreateBitOrPointerCast(value, bits_type(value->getType()));
  }

  Value* call(const std::string& name, llvm::Type* result, llvm::ArrayRef<Value*> arguments = {}) {
    std::vector<llvm::Type*> parameters;
    for (Value* argument : arguments) parameters.push_back(argument->getType());
    auto* type = llvm::FunctionType::get(result, parameters, false);
    return builder_.CreateCall(old_.getModule()->getOrInsertFunction(name, type), arguments);
  }

  Value* from_libdevice(const char* name) {
    if (!type_->isFloatTy() && !type_->isDoubleTy()) refuse_in_dialect(old_);
    const llvm::SmallVector<Value*, 2> arguments(llvm::cast<llvm::CallInst>(old_).args());
    return call_libdevice(builder_, name, arguments);
  }

  Value* rewrite() {
    switch (old_.getOpcode()) {
      case llvm::Instruction::FNeg:
        return negate(operand(0));
      case llvm::Instruction::Freeze:
        return freeze(operand(0));
      case llvm::Instruction::Fence:
        return fence(llvm::cast<llvm::FenceInst>(old_).getSyncScopeID());
      case llvm::Instruction::Load:
        return make_volatile(llvm::cast<llvm::LoadInst>(old_));
      case llvm::Instruction::Store:
        return make_volatile(llvm::cast<llvm::StoreInst>(old_));
      case llvm::Instruction::AtomicRMW:
        return update_atomically(llvm::cast<llvm::AtomicRMWInst>(old_));
      default:
        break;
    }
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&old_);
    return call ? rewrite_intrinsic(*call) : keep();
  }

  Value* negate(Value* value) {
    return builder_.CreateFSub(llvm::ConstantFP::getNegativeZero(value->getType()), value);
  }

  // Were the freeze just dropped, poison would spread to code that ignores the value. The
  // optimiser cannot see through a move in assembly, and ptxas removes it.
  Value* freeze(Value* value) {
    llvm::Type* type = value->getType();
    if (llvm::isa<llvm::UndefValue>(value)) return llvm::Constant::getNullValue(type);
    if (!type->isIntOrPtrTy() && !type->isFloatingPointTy()) return value;
    llvm::Type* exact = bits_type(type);
    if (exact->getIntegerBitWidth() > 64) return value;
    const bool wide = exact->getIntegerBitWidth() > 32;
    llvm::Type* held = builder_.getIntNTy(wide ? 64 : 32);
    auto* move = llvm::InlineAsm::get(llvm::FunctionType::get(held, {held}, false),
                                      wide ? "mov.b64 $0, $1;" : "mov.b32 $0, $1;",
                                      wide ? "=l,l" : "=r,r", /*hasSideEffects=*/false);
    llvm::CallInst* moved = builder_.CreateCall(move, {builder_.CreateZExt(bits_of(value), held)});
    moved->setDoesNotAccessMemory();
    return builder_.CreateBitOrPointerCast(builder_.CreateTrunc(moved, exact), type);
  }

  Value* fence(llvm::SyncScope::ID scope) {
    const bool within_block = scope == llvm::SyncScope::SingleThread ||
                              scope == old_.getContext().getOrInsertSyncScopeID("block");
    return call(within_block ? "llvm.nvvm.membar.cta" : "llvm.nvvm.membar.gl",
                builder_.getVoidTy());
  }

  // A volatile access is a relaxed atomic one in PTX, and fences supply the rest.
  template <class Access>
  Value* make_volatile(Access& access) {
    if (!access.isAtomic()) return keep();
    if (llvm::isReleaseOrStronger(access.getOrdering())) fence(access.getSyncScopeID());
    builder_.SetInsertPoint(access.getNextNode());
    if (llvm::isAcquireOrStronger(access.getOrdering())) fence(access.getSyncScopeID());
    access.setAtomic(llvm::AtomicOrdering::NotAtomic);
    access.setVolatile(true);
    return keep();
  }

  Value* update_atomically(llvm::AtomicRMWInst& update) {
    using Rmw = llvm::AtomicRMWInst;
    const Rmw::BinOp operation = update.getOperation();
    const auto again = [&](Rmw::BinOp with, Value* value) {
      return builder_.CreateAtomicRMW(with, operand(0), value, update.getAlign(),
                                      update.getOrdering());
    };
    const bool real = type_->isFloatTy() || type_->isDoubleTy();
    if (real && operation == Rmw::FAdd) return keep();
    if (real && operation == Rmw::FSub) return again(Rmw::FAdd, negate(operand(1)));
    if (type_->isIntegerTy() && operation <= Rmw::UMin && operation != Rmw::Nand) return keep();
    if (type_->isVectorTy()) refuse_in_dialect(old_);
    if (operation == Rmw::Xchg) {
      return builder_.CreateBitOrPointerCast(again(Rmw::Xchg, bits_of(operand(1))), type_);
    }
    return swap_until_unchanged(update);
  }

  Value* swap_until_unchanged(llvm::AtomicRMWInst& update) {
    llvm::Type* bits = bits_type(type_);
    Value* first = builder_.CreateAlignedLoad(bits, operand(0), update.getAlign(), true);
    llvm::BasicBlock* before = update.getParent();
    llvm::BasicBlock* after = before->splitBasicBlock(&update, "swapped");
    auto* loop = llvm::BasicBlock::Create(old_.getContext(), "swap", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, loop);

    builder_.SetInsertPoint(loop);
    llvm::PHINode* expected = builder_.CreatePHI(bits, 2);
    Value* current = builder_.CreateBitCast(expected, type_);
    Value* wanted = llvm::buildAtomicRMWValue(update.getOperation(), builder_, current, operand(1));
    Value* swap =
        builder_.CreateAtomicCmpXchg(operand(0), expected, bits_of(wanted), update.getAlign(),
                                     update.getOrdering(), llvm::AtomicOrdering::Monotonic);
    expected->addIncoming(first, before);
    expected->addIncoming(builder_.CreateExtractValue(swap, 0), loop);
    builder_.CreateCondBr(builder_.CreateExtractValue(swap, 1), after, loop);
    if (auto* step = llvm::dyn_cast<llvm::IntrinsicInst>(wanted)) Rewriter(*step).run();
    return current;
  }

  Value* rewrite_intrinsic(llvm::IntrinsicInst& call) {
    switch (call.getIntrinsicID()) {
      case intrinsic::sqrt:
      case intrinsic::fma:
      case intrinsic::minnum:
      case intrinsic::maxnum:
      case intrinsic::ctpop:
      case intrinsic::ctlz:
      case intrinsic::cttz:
      case intrinsic::bswap:
      case intrinsic::bitreverse:
      case intrinsic::memcpy:
      case intrinsic::memmove:
      case intrinsic::memset:
      case intrinsic::trap:
        return keep();
      case intrinsic::sadd_with_overflow:
      case intrinsic::ssub_with_overflow:
      case intrinsic::smul_with_overflow:
      case intrinsic::uadd_with_overflow:
      case intrinsic::usub_with_overflow:
      case intrinsic::umul_with_overflow:
        return widen_if_narrow(llvm::cast<llvm::WithOverflowInst>(call));
      case intrinsic::expect:
      case intrinsic::expect_with_probability:
        return operand(0);
      case intrinsic::floor:  // CUDA 13 takes these three as they are, but 12.0 does not.
        return from_libdevice("floor");
      case intrinsic::ceil:
        return from_libdevice("ceil");
      case intrinsic::copysign:
        return from_libdevice("copysign");
      case intrinsic::fabs:
        return from_libdevice("fabs");
      case intrinsic::trunc:
        return from_libdevice("trunc");
      case intrinsic::round:
        return from_libdevice("round");
      case intrinsic::rint:
      case intrinsic::nearbyint:
      case intrinsic::roundeven:
        return from_libdevice("rint");
      case intrinsic::fmuladd:
        return builder_.CreateFAdd(builder_.CreateFMul(operand(0), operand(1)), operand(2));
      case intrinsic::minimum:
        return real_extreme(/*least=*/true);
      case intrinsic::maximum:
        return real_extreme(/*least=*/false);
      case intrinsic::is_fpclass:
        return is_in_class();
      case intrinsic::fptosi_sat:
        return convert_saturating(/*is_signed=*/true);
      case intrinsic::fptoui_sat:
        return convert_saturating(/*is_signed=*/false);
      case intrinsic::abs:
        return builder_.CreateSelect(builder_.CreateIsNeg(operand(0)),
                                     builder_.CreateNeg(operand(0)), operand(0));
      case intrinsic::smin:
      case intrinsic::smax:
      case intrinsic::umin:
      case intrinsic::umax:
        return builder_.CreateSelect(
            compare(llvm::cast<llvm::MinMaxIntrinsic>(call).getPredicate()), operand(0),
            operand(1));
      case intrinsic::scmp:
        return three_way(llvm::CmpInst::ICMP_SGT, llvm::CmpInst::ICMP_SLT);
      case intrinsic::ucmp:
        return three_way(llvm::CmpInst::ICMP_UGT, llvm::CmpInst::ICMP_ULT);
      case intrinsic::sadd_sat:
      case intrinsic::ssub_sat:
      case intrinsic::uadd_sat:
      case intrinsic::usub_sat:
        return saturate(llvm::cast<llvm::SaturatingInst>(call));
      case intrinsic::fshl:
        return funnel_shift(/*left=*/true);
      case intrinsic::fshr:
        return funnel_shift(/*left=*/false);
      case intrinsic::donothing:
        return nullptr;
      default:
        break;
    }
    const llvm::StringRef name = call.getCalledFunction()->getName();
    if (name.starts_with("llvm.nvvm.")) return rewrite_nvvm(name);
    // Hints to the optimiser, such as `assume` and `lifetime.start`.
    if (call.isAssumeLikeIntrinsic() && (type_->isVoidTy() || call.use_empty())) return nullptr;
    refuse_in_dialect(old_);
  }

  // LLVM 21 and 22 renamed the barriers, and gave each the number of the barrier as an operand.
  Value* rewrite_nvvm(llvm::StringRef name) {
    if (!name.consume_front("llvm.nvvm.barrier.cta.")) return keep();
    auto* number = llvm::dyn_cast<llvm::ConstantInt>(operand(0));
    if (!number || !number->isZero() || !name.consume_back(".aligned.all")) refuse_in_dialect(old_);
    if (name == "sync") return call("llvm.nvvm.barrier0", type_);
    if (!name.consume_front("red.")) refuse_in_dialect(old_);
    llvm::Type* word = builder_.getInt32Ty();
    Value* result =
        call("llvm.nvvm.barrier0." + name.str(), word, {builder_.CreateZExt(operand(1), word)});
    return type_ == word ? result : builder_.CreateIsNotNull(result);
  }

  Value* compare(llvm::CmpInst::Predicate predicate) {
    return builder_.CreateCmp(predicate, operand(0), operand(1));
  }

  Value* three_way(llvm::CmpInst::Predicate greater, llvm::CmpInst::Predicate less) {
    Value* above = builder_.CreateZExt(compare(greater), type_);
    return builder_.CreateSub(above, builder_.CreateZExt(compare(less), type_));
  }

  // A NaN wins, and -0 is less than +0. Equal numbers differ in their sign bits at most.
  Value* real_extreme(bool least) {
    Value* a = bits_of(operand(0));
    Value* b = bits_of(operand(1));
    Value* tie =
        builder_.CreateBitCast(least ? builder_.CreateOr(a, b) : builder_.CreateAnd(a, b), type_);
    Value* result = builder_.CreateSelect(
        compare(least ? llvm::CmpInst::FCMP_OLT : llvm::CmpInst::FCMP_OGT), operand(0), operand(1));
    result = builder_.CreateSelect(compare(llvm::CmpInst::FCMP_OEQ), tie, result);
    Value* nan = builder_.CreateFAdd(operand(0), operand(1));
    return builder_.CreateSelect(compare(llvm::CmpInst::FCMP_UNO), nan, result);
  }

  // Each class of reals is a range of bit patterns.
  Value* is_in_class() {
    const llvm::fltSemantics& format = operand(0)->getType()->getScalarType()->getFltSemantics();
    const APInt infinity = llvm::APFloat::getInf(format).bitcastToAPInt();
    const APInt normal = llvm::APFloat::getSmallestNormalized(format).bitcastToAPInt();
    const APInt quiet = llvm::APFloat::getQNaN(format).bitcastToAPInt();
    const APInt sign = APInt::getSignMask(infinity.getBitWidth());
    const APInt zero = APInt::getZero(infinity.getBitWidth());
    const struct {
      llvm::FPClassTest positive, negative;
      APInt first, end;
    } classes[] = {{llvm::fcPosZero, llvm::fcNegZero, zero, zero + 1},
                   {llvm::fcPosSubnormal, llvm::fcNegSubnormal, zero + 1, normal},
                   {llvm::fcPosNormal, llvm::fcNegNormal, normal, infinity},
                   {llvm::fcPosInf, llvm::fcNegInf, infinity, infinity + 1},
                   {llvm::fcSNan, llvm::fcSNan, infinity + 1, quiet},
                   {llvm::fcQNan, llvm::fcQNan, quiet, sign}};
    const std::uint64_t wanted = llvm::cast<llvm::ConstantInt>(operand(1))->getZExtValue();
    Value* bits = bits_of(operand(0));
    Value* result = llvm::ConstantInt::getFalse(type_);
    const auto accept = [&](const APInt& first, const APInt& count) {
      Value* offset = builder_.CreateSub(bits, llvm::ConstantInt::get(bits->getType(), first));
      result = builder_.CreateOr(
          builder_.CreateICmpULT(offset, llvm::ConstantInt::get(bits->getType(), count)), result);
    };
    for (const auto& range : classes) {
      if (wanted & range.positive) accept(range.first, range.end - range.first);
      if (wanted & range.negative) accept(range.first | sign, range.end - range.first);
    }
    return result;
  }

  Value* convert_saturating(bool is_signed) {
    Value* real = operand(0);
    const APInt least = is_signed ? APInt::getSignedMinValue(width()) : APInt::getZero(width());
    // Both bounds are zero or powers of two, so they are exact.
    const double end = std::ldexp(1.0, static_cast<int>(width()) - is_signed);
    const auto bound = [&](double value) { return llvm::ConstantFP::get(real->getType(), value); };
    Value* result =
        is_signed ? builder_.CreateFPToSI(real, type_) : builder_.CreateFPToUI(real, type_);
    result = builder_.CreateSelect(builder_.CreateFCmpOLE(real, bound(is_signed ? -end : 0)),
                                   integer(least), result);
    result =
        builder_.CreateSelect(builder_.CreateFCmpOGE(real, bound(end)), integer(~least), result);
    return builder_.CreateSelect(builder_.CreateFCmpUNO(real, real),
                                 llvm::Constant::getNullValue(type_), result);
  }

  // libNVVM tests for overflow at 16, 32 and 64 bits only.
  Value* widen_if_narrow(const llvm::WithOverflowInst& call) {
    llvm::Type* narrow = operand(0)->getType();
    if (!narrow->isIntegerTy() || narrow->getIntegerBitWidth() >= 16) return keep();
    const auto widen = [&](Value* value) {
      return builder_.CreateIntCast(value, builder_.getInt32Ty(), call.isSigned());
    };
    Value* left = widen(operand(0));
    Value* exact = builder_.CreateBinOp(call.getBinaryOp(), left, widen(operand(1)));
    Value* wrapped = builder_.CreateTrunc(exact, narrow);
    Value* result = builder_.CreateInsertValue(llvm::UndefValue::get(type_), wrapped, 0);
    return builder_.CreateInsertValue(result, builder_.CreateICmpNE(widen(wrapped), exact), 1);
  }

  Value* saturate(const llvm::SaturatingInst& call) {
    const bool adds = call.getBinaryOp() == llvm::Instruction::Add;
    Value* a = operand(0);
    Value* wrapped = builder_.CreateBinOp(call.getBinaryOp(), a, operand(1));
    if (!call.isSigned()) {
      Value* overflows =
          adds ? builder_.CreateICmpULT(wrapped, a) : compare(llvm::CmpInst::ICMP_ULT);
      return builder_.CreateSelect(
          overflows, integer(adds ? APInt::getAllOnes(width()) : APInt::getZero(width())), wrapped);
    }
    // It overflowed if it moved against the sign of the second operand.
    Value* moved = adds ? builder_.CreateICmpSLT(wrapped, a) : builder_.CreateICmpSGT(wrapped, a);
    Value* overflows = builder_.CreateXor(moved, builder_.CreateIsNeg(operand(1)));
    Value* limit =
        builder_.CreateSelect(builder_.CreateIsNeg(a), integer(APInt::getSignedMinValue(width())),
                              integer(APInt::getSignedMaxValue(width())));
    return builder_.CreateSelect(overflows, limit, wrapped);
  }

  // The other half is shifted in two steps, as a shift by the whole width is undefined.
  Value* funnel_shift(bool left) {
    Value* count = builder_.CreateURem(operand(2), llvm::ConstantInt::get(type_, width()));
    Value* rest = builder_.CreateSub(llvm::ConstantInt::get(type_, width() - 1), count);
    Value* high = left ? operand(0) : builder_.CreateShl(operand(0), 1);
    Value* low = left ? builder_.CreateLShr(operand(1), 1) : operand(1);
    high = builder_.CreateShl(high, left ? count : rest);
    return builder_.CreateOr(high, builder_.CreateLShr(low, left ? rest : count));
  }

  llvm::Instruction& old_;
  llvm::Type* type_;
  llvm::IRBuilder<> builder_;
};

}  // namespace

void refuse_in_dialect(const llvm::Value& value) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (llvm::isa<llvm::GlobalValue>(value)) {
    value.printAsOperand(stream, /*PrintType=*/false);
  } else {
    value.print(stream);
  }
  throw CompileError("libNVVM has nothing that stands for `" + llvm::StringRef(text).trim().str() +
                     "`.");
}

void lower_to_dialect(llvm::Module& module) {
  std::vector<llvm::Instruction*> instructions;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instructions.push_back(&instruction);
    }
  }
  for (llvm::Instruction* instruction : instructions) Rewriter(*instruction).run();
}

}  // namespace gk::nvidia
