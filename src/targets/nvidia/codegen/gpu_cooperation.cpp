// Shared memory, barriers and warps. They are written as PTX, which every version of LLVM and of
// libNVVM reads alike, and in the forms that threads may reach from different places.
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "codegen/emit.h"
#include "targets/nvidia/codegen/gpu_target.h"

namespace gk::nvidia {
namespace {

using codegen::Builder;

constexpr unsigned kSharedSpace = 3;

// Operands are i32s, and so is the result, which is $0, if there is one.
llvm::Value* together(Builder& builder, const std::string& code,
                      llvm::ArrayRef<llvm::Value*> operands = {}, bool orders_memory = true) {
  std::string constraints = operands.empty() ? "" : "=r,";
  for (std::size_t k = 0; k < operands.size(); ++k) constraints += "r,";
  orders_memory ? constraints.append("~{memory}") : constraints.erase(constraints.size() - 1);
  const std::vector<llvm::Type*> types(operands.size(), builder.getInt32Ty());
  auto* type = llvm::FunctionType::get(
      operands.empty() ? builder.getVoidTy() : builder.getInt32Ty(), types, false);
  llvm::CallInst* call =
      builder.CreateCall(llvm::InlineAsm::get(type, code, constraints, true), operands);
  call->setConvergent();
  return operands.empty() ? nullptr : call;
}

// `instruction`, with the predicate `p` set to whether $1 is not zero. For sm_90, ptxas crashes if
// it finds that predicate constant: in a `barrier.red` (CUDA 12.0 and 12.1), or in a `vote` whose
// result is unused (12.1 to 12.6). It does not know that %lanemask_eq is never zero.
std::string with_opaque_predicate(const std::string& instruction) {
  return "{ .reg .pred p; .reg .b32 own; mov.u32 own, %lanemask_eq; setp.eq.u32 p, own, 0; "
         "setp.ne.xor.u32 p, $1, 0, p; " +
         instruction + " }";
}

}  // namespace

llvm::Value* GpuTarget::shared_array(Builder& builder, const ir::Function& function, int index) {
  llvm::GlobalVariable*& memory = shared_arrays_[index];
  if (memory == nullptr) {
    const ir::Scratch& array = function.scratch[index];
    auto* type =
        llvm::ArrayType::get(codegen::llvm_type(builder.getContext(), array.type), array.capacity);
    llvm::Module& module = *builder.GetInsertBlock()->getModule();
    memory = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::InternalLinkage,
                                      llvm::UndefValue::get(type),
                                      "__gk_shared" + std::to_string(module.global_size()), nullptr,
                                      llvm::GlobalValue::NotThreadLocal, kSharedSpace);
    memory->setAlignment(llvm::Align(ir::size_in_bytes(array.type)));
  }
  return builder.CreateAddrSpaceCast(memory, builder.getPtrTy());
}

llvm::Value* GpuTarget::barrier(Builder& builder, llvm::Value* count) {
  if (count == nullptr) return together(builder, "barrier.sync 0;");
  llvm::Value* total =
      together(builder, with_opaque_predicate("barrier.red.popc.u32 $0, 0, p;"), count);
  // libNVVM would unroll a loop around it, and on an H100 the count can be wrong for a warp whose
  // threads then come to different copies.
  llvm::cast<llvm::CallInst>(total)->setCannotDuplicate();
  return total;
}

void GpuTarget::fence(Builder& builder, ir::Scope scope) {
  together(builder, scope == ir::Scope::Warp ? "bar.warp.sync -1;" : "membar.gl;");
}

llvm::Value* GpuTarget::lane(Builder& builder) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module.getOrInsertFunction("llvm.nvvm.read.ptx.sreg.laneid", builder.getInt32Ty()));
}

llvm::Value* GpuTarget::ballot(Builder& builder, llvm::Value* vote) {
  return together(builder, with_opaque_predicate("vote.sync.ballot.b32 $0, p, -1;"),
                  builder.CreateZExt(vote, builder.getInt32Ty()), false);
}

llvm::Value* GpuTarget::shuffle(Builder& builder, llvm::Value* value, llvm::Value* lane) {
  const unsigned width = value->getType()->getScalarSizeInBits();
  llvm::Value* bits = builder.CreateBitCast(value, builder.getIntNTy(width));
  llvm::Value* result = llvm::Constant::getNullValue(bits->getType());
  for (unsigned shift = 0; shift < width; shift += 32) {
    llvm::Value* word =
        builder.CreateZExtOrTrunc(builder.CreateLShr(bits, shift), builder.getInt32Ty());
    word = together(builder, "shfl.sync.idx.b32 $0, $1, $2, 31, -1;", {word, lane}, false);
    result = builder.CreateOr(
        builder.CreateShl(builder.CreateZExtOrTrunc(word, bits->getType()), shift), result);
  }
  return builder.CreateBitCast(result, value->getType());
}

}  // namespace gk::nvidia
