#include "cpu/vector_math.h"

#include <cstdint>
#include <optional>
#include <vector>

#include "cpu/branch.h"
#include "cpu/inline_math.h"
#include "cpu/libm.h"
#include "cpu/real.h"
#include "cpu/sleef_math.h"
#include "ir/error.h"

namespace gk::cpu {
namespace {

using llvm::Value;

constexpr int kMaxLanes = 64;
// The scratch space has a row of lanes for the result, and one for each argument.
constexpr int kScratchRows = 3;

// Called by generated code: works out the lanes whose bits are set, one at a time.
template <class T>
void patch_lanes(void* function, std::int32_t arity, std::uint64_t lanes, T* rows) noexcept {
  for (; lanes != 0; lanes &= lanes - 1) {
    T* lane = rows + __builtin_ctzll(lanes);
    *lane = arity == 1
                ? reinterpret_cast<T (*)(T)>(function)(lane[kMaxLanes])
                : reinterpret_cast<T (*)(T, T)>(function)(lane[kMaxLanes], lane[2 * kMaxLanes]);
  }
}

// An integer whose bit i is lane i.
Value* pack(emit::Builder& builder, Value* flags, int lanes) {
  if (lanes > 1 && builder.GetInsertBlock()->getModule()->getDataLayout().isBigEndian()) {
    flags = builder.CreateVectorReverse(flags);
  }
  return builder.CreateBitCast(flags, builder.getIntNTy(lanes));
}

}  // namespace

Value* VectorMath::emit(emit::Builder& builder, ir::MathFunction function,
                        llvm::ArrayRef<Value*> values, Value* mask) {
  // The formulas depend on each rounding, even in a kernel that does not.
  const emit::Builder::FastMathFlagGuard guard(builder);
  builder.clearFastMathFlags();
  std::vector<Real> arguments;
  for (Value* value : values) arguments.emplace_back(builder, value);

  const std::optional<Attempt> own = inline_math(machine_, function, arguments);
  const Attempt attempt = own ? *own : call_sleef(machine_, imports_, function, arguments, mask);
  if (attempt.unusual == nullptr) return attempt.result.value();

  // The usual path comes before the branch, so that LLVM can hoist it out of a loop.
  Value* unusual =
      mask != nullptr ? builder.CreateLogicalAnd(mask, attempt.unusual) : attempt.unusual;
  Value* lane_bits = pack(builder, unusual, attempt.result.lanes());
  llvm::BasicBlock* usual = builder.GetInsertBlock();
  llvm::BasicBlock* rare = add_block(builder, "math.unusual");
  llvm::BasicBlock* after = add_block(builder, "math.done");
  branch_rarely(builder, builder.CreateIsNotNull(lane_bits), rare, after);
  builder.SetInsertPoint(rare);
  Value* patched = call_libm(function, arguments, attempt.result, lane_bits);
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
  llvm::PHINode* result = builder.CreatePHI(patched->getType(), 2);
  result->addIncoming(attempt.result.value(), usual);
  result->addIncoming(patched, rare);
  return result;
}

// Returns `result` with the C library's answer in the lanes given.
Value* VectorMath::call_libm(ir::MathFunction function, llvm::ArrayRef<Real> arguments, Real result,
                             Value* lane_bits) {
  ensure(result.lanes() <= kMaxLanes, "a group's lanes fit a 64-bit mask");
  emit::Builder& builder = result.builder();
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Type* element = result.type()->getScalarType();
  const bool wide = result.is_double();

  const LibmFunction found = find_in_libm(function, wide ? ir::Type::Double : ir::Type::Float);
  const std::vector<llvm::Type*> parameters(arguments.size(), element);
  llvm::Function* scalar =
      imports_.declare(module, found.name, llvm::FunctionType::get(element, parameters, false),
                       found.address, llvm::MemoryEffects::none());
  llvm::Function* patch = imports_.declare(
      module, wide ? "gk_patch_doubles" : "gk_patch_floats",
      llvm::FunctionType::get(
          builder.getVoidTy(),
          {scalar->getType(), builder.getInt32Ty(), builder.getInt64Ty(), builder.getPtrTy()},
          false),
      wide ? reinterpret_cast<void*>(&patch_lanes<double>)
           : reinterpret_cast<void*>(&patch_lanes<float>),
      llvm::MemoryEffects::argMemOnly());

  Value* rows = scratch(builder);
  const llvm::Align alignment(sizeof(double));
  builder.CreateAlignedStore(result.value(), rows, alignment);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Value* row = builder.CreateConstInBoundsGEP1_64(element, rows, (i + 1) * kMaxLanes);
    builder.CreateAlignedStore(arguments[i].value(), row, alignment);
  }
  builder.CreateCall(patch, {scalar, builder.getInt32(arguments.size()),
                             builder.CreateZExt(lane_bits, builder.getInt64Ty()), rows});
  return builder.CreateAlignedLoad(result.type(), rows, alignment);
}

Value* VectorMath::scratch(emit::Builder& builder) {
  if (scratch_ == nullptr) {
    llvm::BasicBlock& start = builder.GetInsertBlock()->getParent()->getEntryBlock();
    scratch_ =
        emit::Builder(&start, start.begin())
            .CreateAlloca(llvm::ArrayType::get(builder.getDoubleTy(), kScratchRows * kMaxLanes),
                          nullptr, "math.scratch");
  }
  return scratch_;
}

}  // namespace gk::cpu
