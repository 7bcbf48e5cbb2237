#include "targets/cpu/machine/rare_path.h"

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace gk::cpu {
namespace {

constexpr const char* kKeeperName = "gk.keep_registers";
constexpr const char* kKeepsRegisters = "no_caller_saved_registers";

llvm::CallInst* call_with_pointer(codegen::Builder& builder, llvm::Value* function,
                                  llvm::Value* argument) {
  return builder.CreateCall(
      llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false), function,
      {argument});
}

// On x86 a call destroys every vector register, and however long the odds, LLVM then keeps some of
// a hot loop's values in memory. So the call goes through a function that saves them all.
llvm::Function* register_keeper(llvm::Module& module, const Machine& machine) {
  if (llvm::Function* existing = module.getFunction(kKeeperName)) return existing;
  codegen::Builder builder(module.getContext());
  llvm::Function* keeper = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy()}, false),
      llvm::Function::InternalLinkage, kKeeperName, module);
  keeper->setDoesNotThrow();
  keeper->addFnAttr(kKeepsRegisters);
  // LLVM would clear the registers' upper halves just after restoring them, so we place that
  // instruction ourselves.
  const std::string features = machine.code_generator->getTargetFeatureString().str();
  keeper->addFnAttr("target-features", features + (features.empty() ? "" : ",") + "-vzeroupper");
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "start", keeper));
  builder.CreateIntrinsic(builder.getVoidTy(), llvm::Intrinsic::x86_avx_vzeroupper,
                          llvm::ArrayRef<llvm::Value*>());
  call_with_pointer(builder, keeper->getArg(0), keeper->getArg(1));
  builder.CreateRetVoid();
  return keeper;
}

}  // namespace

llvm::BasicBlock* add_block(codegen::Builder& builder, const llvm::Twine& name) {
  return llvm::BasicBlock::Create(builder.getContext(), name,
                                  builder.GetInsertBlock()->getParent());
}

void branch_rarely(codegen::Builder& builder, llvm::Value* condition, llvm::BasicBlock* rare,
                   llvm::BasicBlock* usual) {
  builder.CreateCondBr(condition, rare, usual,
                       llvm::MDBuilder(builder.getContext()).createBranchWeights(1, 1U << 20));
}

void call_rarely(codegen::Builder& builder, const Machine& machine, llvm::Value* function,
                 llvm::Value* argument) {
  llvm::CallInst* call = nullptr;
  if (machine.isa == Isa::Avx2 || machine.isa == Isa::Avx512) {
    call = builder.CreateCall(register_keeper(*builder.GetInsertBlock()->getModule(), machine),
                              {function, argument});
    call->addFnAttr(llvm::Attribute::get(builder.getContext(), kKeepsRegisters));
  } else {
    call = call_with_pointer(builder, function, argument);
  }
  call->setDoesNotThrow();
  call->setOnlyAccessesInaccessibleMemOrArgMem();  // So that loads may move across it.
}

void make_rare_calls_plain(llvm::Module& module) {
  llvm::Function* keeper = module.getFunction(kKeeperName);
  if (keeper == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(keeper->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    codegen::Builder builder(call);
    call_with_pointer(builder, call->getArgOperand(0), call->getArgOperand(1))->setDoesNotThrow();
    call->eraseFromParent();
  }
  keeper->eraseFromParent();
}

}  // namespace gk::cpu
