#include "targets/cpu/math/vector_math.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/error.h"
#include "targets/cpu/machine/imports.h"
#include "targets/cpu/machine/rare_path.h"
#include "targets/cpu/math/inline_math.h"
#include "targets/cpu/math/libm.h"
#include "targets/cpu/math/real.h"
#include "targets/cpu/math/sleef_math.h"

namespace gk::cpu {
namespace {

using llvm::Value;

constexpr int kMaxLanes = 64;
constexpr const char* kPatchDoubles = "gk.patch_doubles";
constexpr const char* kPatchFloats = "gk.patch_floats";

// What generated code hands over when some lanes need the C library.
template <class T>
struct Patch {
  void* function;
  std::uint64_t arity;
  std::uint64_t lanes;  // A bit for each that is wanted.
  std::array<T, kMaxLanes> result;
  std::array<std::array<T, kMaxLanes>, 2> arguments;
};

template <class T>
void apply_patch(Patch<T>* patch) noexcept {
  const auto& [x, y] = patch->arguments;
  for (std::uint64_t lanes = patch->lanes; lanes != 0; lanes &= lanes - 1) {
    const int i = __builtin_ctzll(lanes);
    patch->result[i] = patch->arity == 1
                           ? reinterpret_cast<T (*)(T)>(patch->function)(x[i])
                           : reinterpret_cast<T (*)(T, T)>(patch->function)(x[i], y[i]);
  }
}

// An integer whose bit i is lane i.
Value* pack(codegen::Builder& builder, Value* flags, int lanes) {
  if (lanes > 1 && builder.GetInsertBlock()->getModule()->getDataLayout().isBigEndian()) {
    flags = builder.CreateVectorReverse(flags);
  }
  return builder.CreateBitCast(flags, builder.getIntNTy(lanes));
}

}  // namespace

void* find_patch_routine(const std::string& name) {
  if (name == kPatchDoubles) return reinterpret_cast<void*>(&apply_patch<double>);
  return name == kPatchFloats ? reinterpret_cast<void*>(&apply_patch<float>) : nullptr;
}

Value* VectorMath::emit(codegen::Builder& builder, ir::MathFunction function,
                        llvm::ArrayRef<Value*> values, Value* mask) {
  // The formulas depend on each rounding, even in a kernel that does not.
  const codegen::Builder::FastMathFlagGuard guard(builder);
  builder.clearFastMathFlags();
  std::vector<Real> arguments;
  for (Value* value : values) arguments.emplace_back(builder, value);

  const std::optional<Attempt> own = inline_math(machine_, function, arguments);
  const Attempt attempt = own ? *own : call_sleef(machine_, function, arguments, mask);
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
  Value* patched = attempt.result.is_double()
                       ? call_libm<double>(function, arguments, attempt.result, lane_bits)
                       : call_libm<float>(function, arguments, attempt.result, lane_bits);
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
  llvm::PHINode* result = builder.CreatePHI(patched->getType(), 2);
  result->addIncoming(attempt.result.value(), usual);
  result->addIncoming(patched, rare);
  return result;
}

Value* VectorMath::emit_call(codegen::Builder& builder, ir::MathFunction function,
                             llvm::ArrayRef<Value*> arguments) {
  llvm::Function& caller = *builder.GetInsertBlock()->getParent();
  llvm::Type* type = arguments[0]->getType();
  const std::string name =
      "gk." + name_in_libm(function, type->isDoubleTy() ? ir::Type::Double : ir::Type::Float);
  llvm::Function* formula = caller.getParent()->getFunction(name);
  if (formula == nullptr) {
    formula = llvm::Function::Create(
        llvm::FunctionType::get(type, std::vector(arguments.size(), type), false),
        llvm::Function::InternalLinkage, name, caller.getParent());
    formula->addFnAttrs(
        llvm::AttrBuilder(caller.getContext(), caller.getAttributes().getFnAttrs()));
    // So that calls are hoisted and shared, as the formula would be.
    formula->setDoesNotAccessMemory();
    formula->setWillReturn();
    formula->setSpeculatable();
    codegen::Builder inside(llvm::BasicBlock::Create(caller.getContext(), "start", formula));
    std::vector<Value*> parameters;
    for (llvm::Argument& parameter : formula->args()) parameters.push_back(&parameter);
    inside.CreateRet(VectorMath(machine_).emit(inside, function, parameters, nullptr));
  }
  return builder.CreateCall(formula, arguments);
}

// Returns `result` with the C library's answer in the lanes given.
template <class T>
Value* VectorMath::call_libm(ir::MathFunction function, llvm::ArrayRef<Real> arguments, Real result,
                             Value* lane_bits) {
  ensure(result.lanes() <= kMaxLanes, "a group's lanes fit a 64-bit mask");
  codegen::Builder& builder = result.builder();
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Type* element = result.type()->getScalarType();
  const bool wide = result.is_double();

  const std::string name = name_in_libm(function, wide ? ir::Type::Double : ir::Type::Float);
  const std::vector<llvm::Type*> parameters(arguments.size(), element);
  llvm::Function* scalar =
      declare_import(module, name, llvm::FunctionType::get(element, parameters, false),
                     llvm::MemoryEffects::none());
  llvm::Function* apply =
      declare_import(module, wide ? kPatchDoubles : kPatchFloats,
                     llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                     llvm::MemoryEffects::argMemOnly());

  Value* patch = scratch(builder);
  const llvm::Align alignment(alignof(Patch<T>));
  const auto store = [&](Value* value, std::size_t offset) {
    Value* place = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), patch, offset);
    builder.CreateAlignedStore(value, place, alignment);
    return place;
  };
  store(scalar, offsetof(Patch<T>, function));
  store(builder.getInt64(arguments.size()), offsetof(Patch<T>, arity));
  store(builder.CreateZExt(lane_bits, builder.getInt64Ty()), offsetof(Patch<T>, lanes));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    store(arguments[i].value(), offsetof(Patch<T>, arguments) + i * kMaxLanes * sizeof(T));
  }
  Value* patched = store(result.value(), offsetof(Patch<T>, result));
  call_rarely(builder, machine_, apply, patch);
  return builder.CreateAlignedLoad(result.type(), patched, alignment);
}

// Stack space for a Patch of either type.
Value* VectorMath::scratch(codegen::Builder& builder) {
  if (scratch_ == nullptr) {
    llvm::BasicBlock& start = builder.GetInsertBlock()->getParent()->getEntryBlock();
    llvm::Type* bytes = llvm::ArrayType::get(builder.getInt8Ty(), sizeof(Patch<double>));
    scratch_ = codegen::Builder(&start, start.begin()).CreateAlloca(bytes, nullptr, "math.patch");
    scratch_->setAlignment(llvm::Align(alignof(Patch<double>)));
  }
  return scratch_;
}

}  // namespace gk::cpu
