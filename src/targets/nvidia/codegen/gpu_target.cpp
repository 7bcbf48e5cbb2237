#include "targets/nvidia/codegen/gpu_target.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <cstddef>

#include "codegen/emit.h"
#include "ir/error.h"
#include "targets/nvidia/codegen/libdevice.h"
#include "targets/nvidia/codegen/mailbox.h"
#include "targets/nvidia/codegen/names.h"

namespace gk::nvidia {
namespace {

using codegen::Builder;
using runtime::Report;

static_assert(offsetof(Mailbox, report) == 0, "a field has one offset in both");

llvm::Module& module_of(Builder& builder) { return *builder.GetInsertBlock()->getModule(); }

// Emits `body` under a condition, and leaves the builder after it.
template <class Body>
void emit_if(Builder& builder, llvm::Value* condition, const char* name, Body&& body) {
  llvm::Function* function = builder.GetInsertBlock()->getParent();
  auto* then = llvm::BasicBlock::Create(builder.getContext(), name, function);
  auto* after = llvm::BasicBlock::Create(builder.getContext(), "reported", function);
  builder.CreateCondBr(condition, then, after);
  builder.SetInsertPoint(then);
  body();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

llvm::FunctionType* routine_type(llvm::LLVMContext& context, const ir::Routine& routine) {
  std::vector<llvm::Type*> parameters;
  for (const ir::Type type : routine.parameters) {
    parameters.push_back(codegen::llvm_type(context, type));
  }
  return llvm::FunctionType::get(routine.result ? codegen::llvm_type(context, *routine.result)
                                                : llvm::Type::getVoidTy(context),
                                 parameters, false);
}

}  // namespace

llvm::Value* GpuTarget::geometry(Builder& builder, ir::Geometry which, int axis) {
  const bool is_thread = which == ir::Geometry::ThreadIndex;
  if (block_size_) {
    const std::int64_t size = (*block_size_)[axis];
    if (which == ir::Geometry::BlockSize) return builder.getInt32(size);
    if (is_thread && size == 1) return builder.getInt32(0);
  }
  constexpr const char* kRegisters[] = {"tid", "ctaid", "ntid", "nctaid"};
  const std::string name = std::string("llvm.nvvm.read.ptx.sreg.") +
                           kRegisters[static_cast<int>(which)] + '.' + "xyz"[axis];
  llvm::CallInst* value =
      builder.CreateCall(module_of(builder).getOrInsertFunction(name, builder.getInt32Ty()));
  // Knowing that it is small and not negative lets the optimiser do indexing in fewer bits.
  const std::int64_t end = block_size_ && is_thread ? (*block_size_)[axis] : std::int64_t{1} << 31;
  value->setMetadata(
      llvm::LLVMContext::MD_range,
      llvm::MDBuilder(builder.getContext()).createRange(llvm::APInt(32, 0), llvm::APInt(32, end)));
  return value;
}

llvm::Value* GpuTarget::math(Builder& builder, ir::MathFunction function,
                             llvm::ArrayRef<llvm::Value*> arguments, llvm::Value* /*mask*/) {
  llvm::Value* result = call_libdevice(builder, ir::info(function).name, arguments);
  if (function != ir::MathFunction::Log2) return result;
  // libdevice can miss the logarithm of a power of two by an ulp, and programs take its floor.
  llvm::Type* type = result->getType();
  llvm::Value* bits =
      builder.CreateBitCast(arguments[0], builder.getIntNTy(type->getScalarSizeInBits()));
  llvm::Value* fraction =
      builder.CreateAnd(bits, (std::uint64_t{1} << (type->getFPMantissaWidth() - 1)) - 1);
  return builder.CreateSelect(builder.CreateIsNull(fraction),
                              builder.CreateUnaryIntrinsic(llvm::Intrinsic::rint, result), result);
}

// LLVM would turn this into a multiplication of 64 bits, or into shifts and masks.
llvm::Value* GpuTarget::multiply_low_halves(Builder& builder, llvm::Value* x, llvm::Value* y) {
  llvm::Type* word = builder.getInt32Ty();
  const auto multiply = [&](llvm::Type* result, const char* code, const char* constraints) {
    auto* assembly = llvm::InlineAsm::get(llvm::FunctionType::get(result, {word, word}, false),
                                          code, constraints, /*hasSideEffects=*/false);
    llvm::CallInst* product =
        builder.CreateCall(assembly, {builder.CreateTrunc(x, word), builder.CreateTrunc(y, word)});
    product->setDoesNotAccessMemory();
    product->setDoesNotThrow();
    product->addFnAttr(llvm::Attribute::WillReturn);
    return product;
  };
  if (!llvm::isa<llvm::Constant>(y))
    return multiply(x->getType(), "mul.wide.u32 $0, $1, $2;", "=l,r,r");
  // A product with a constant is a round of a hash, which takes its halves apart. Given two words,
  // LLVM does the rest of the round in 32 bits.
  llvm::Value* halves = multiply(
      llvm::StructType::get(word, word),
      "{ .reg .b64 both; mul.wide.u32 both, $2, $3; mov.b64 {$0, $1}, both; }", "=r,=r,r,r");
  const auto half = [&](unsigned k) {
    return builder.CreateZExt(builder.CreateExtractValue(halves, k), x->getType());
  };
  llvm::Value* low = half(0);
  return builder.CreateOr(builder.CreateShl(half(1), 32), low);
}

llvm::FunctionCallee GpuTarget::routine(llvm::Module& module, const ir::Routine& routine) {
  if (!is_ptx_identifier(routine.name)) {
    throw CompileError("`" + routine.name + "` cannot be the name of an external GPU routine.");
  }
  llvm::FunctionType* type = routine_type(module.getContext(), routine);
  llvm::FunctionCallee callee =
      module.getOrInsertFunction(resolve_routine(routine.name, type), type);
  auto* function = llvm::cast<llvm::Function>(callee.getCallee());
  if (function->getFunctionType() != type) {
    throw CompileError("The routine `" + routine.name + "` is declared with two different types.");
  }
  // PTX passes a bool or a byte in 32 bits, all of which C++ may read.
  for (llvm::Argument& argument : function->args()) {
    const llvm::Type* given = argument.getType();
    if (given->isIntegerTy(1) || given->isIntegerTy(8)) argument.addAttr(llvm::Attribute::ZExt);
  }
  return callee;
}

llvm::Value* GpuTarget::field(Builder& builder, std::size_t offset) const {
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), mailbox_, offset);
}

void GpuTarget::raise_flag(Builder& builder) const {
  llvm::Value* flag = builder.CreateLoad(builder.getPtrTy(kGlobalSpace),
                                         field(builder, offsetof(Mailbox, flag_address)), "flag");
  builder.CreateStore(builder.getInt32(1), flag);
}

void GpuTarget::return_if_cancelled(Builder& builder) const {
  if (!is_cancellable_) return;
  llvm::Function* function = builder.GetInsertBlock()->getParent();
  auto* cancelled = llvm::BasicBlock::Create(builder.getContext(), "cancelled", function);
  auto* body = llvm::BasicBlock::Create(builder.getContext(), "body", function);
  llvm::Value* mark =
      builder.CreateLoad(builder.getInt32Ty(), field(builder, offsetof(Mailbox, is_cancelled)));
  builder.CreateCondBr(builder.CreateIsNull(mark), body, cancelled);
  Builder(cancelled).CreateRetVoid();
  builder.SetInsertPoint(body);
}

void GpuTarget::cancel_later_launches(Builder& builder) const {
  const auto field_of = [&](llvm::Value* mailbox, std::size_t offset) {
    return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), mailbox, offset);
  };
  llvm::BasicBlock* before = builder.GetInsertBlock();
  auto* step = llvm::BasicBlock::Create(builder.getContext(), "next_mailbox", before->getParent());
  auto* mark = llvm::BasicBlock::Create(builder.getContext(), "cancel", before->getParent());
  auto* after = llvm::BasicBlock::Create(builder.getContext(), "marked", before->getParent());
  llvm::PointerType* type = builder.getPtrTy(kGlobalSpace);
  llvm::Value* own = builder.CreateAddrSpaceCast(mailbox_, type);
  builder.CreateBr(step);

  builder.SetInsertPoint(step);
  llvm::PHINode* mailbox = builder.CreatePHI(type, 2);
  llvm::Value* next = builder.CreateLoad(type, field_of(mailbox, offsetof(Mailbox, next_address)));
  mailbox->addIncoming(own, before);
  mailbox->addIncoming(next, mark);
  builder.CreateCondBr(builder.CreateICmpEQ(next, own), after, mark);

  builder.SetInsertPoint(mark);
  builder.CreateStore(builder.getInt32(1), field_of(next, offsetof(Mailbox, is_cancelled)));
  builder.CreateBr(step);
  builder.SetInsertPoint(after);
}

void GpuTarget::fail(Builder& builder, llvm::Value* site, llvm::Value* /*lane*/,
                     llvm::ArrayRef<llvm::Value*> details) {
  if (mailbox_) {
    llvm::Value* claim = builder.CreateAtomicCmpXchg(
        field(builder, offsetof(Report, failed_site)), builder.getInt32(0), site, llvm::Align(4),
        llvm::AtomicOrdering::Monotonic, llvm::AtomicOrdering::Monotonic);
    emit_if(builder, builder.CreateExtractValue(claim, 1), "first_failure", [&] {
      for (int axis = 0; axis < 3; ++axis) {
        const std::size_t step = axis * sizeof(std::int32_t);
        builder.CreateStore(geometry(builder, ir::Geometry::BlockIndex, axis),
                            field(builder, offsetof(Report, block) + step));
        builder.CreateStore(geometry(builder, ir::Geometry::ThreadIndex, axis),
                            field(builder, offsetof(Report, thread) + step));
      }
      for (std::size_t i = 0; i < details.size(); ++i) {
        builder.CreateStore(details[i],
                            field(builder, offsetof(Report, details) + i * sizeof(double)));
      }
      raise_flag(builder);
      if (is_cancellable_) cancel_later_launches(builder);
    });
  }
  // A `trap` would leave the context unusable until the process ends.
  builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false),
                                          "exit;", "~{memory}", /*hasSideEffects=*/true));
  builder.CreateUnreachable();
}

void GpuTarget::warn(Builder& builder, ir::Warning warning, int site) {
  if (!mailbox_) return;
  llvm::Value* slot = field(
      builder, offsetof(Report, warned_sites) + static_cast<int>(warning) * sizeof(std::int32_t));
  // Every thread may warn, and the flag is across the bus, so only the first few write to it.
  llvm::Value* earlier = builder.CreateLoad(builder.getInt32Ty(), slot, /*isVolatile=*/true);
  emit_if(builder, builder.CreateIsNull(earlier), "first_warning", [&] {
    builder.CreateStore(builder.getInt32(site), slot, /*isVolatile=*/true);
    raise_flag(builder);
  });
}

}  // namespace gk::nvidia
