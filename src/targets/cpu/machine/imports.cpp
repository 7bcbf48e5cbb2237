#include "targets/cpu/machine/imports.h"

namespace gk::cpu {

llvm::Function* declare_import(llvm::Module& module, const std::string& name,
                               llvm::FunctionType* type, llvm::MemoryEffects effects) {
  auto* function = llvm::cast<llvm::Function>(module.getOrInsertFunction(name, type).getCallee());
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setMemoryEffects(effects);
  // LLVM would otherwise trade one library function for another, which may round differently.
  function->addFnAttr(llvm::Attribute::NoBuiltin);
  if (effects.doesNotAccessMemory()) function->setSpeculatable();
  return function;
}

}  // namespace gk::cpu
