// The functions of this process that a module calls.
#pragma once

#include <llvm/IR/Module.h>

#include <map>
#include <string>

namespace gk::cpu {

// Code names what it calls, and the JIT binds the names, so printed code holds no addresses.
class Imports {
 public:
  // The function always returns, and has no other effects than those given.
  llvm::Function* declare(llvm::Module& module, const std::string& name, llvm::FunctionType* type,
                          void* address, llvm::MemoryEffects effects) {
    auto* function = llvm::cast<llvm::Function>(module.getOrInsertFunction(name, type).getCallee());
    function->setDoesNotThrow();
    function->setWillReturn();
    function->setMemoryEffects(effects);
    // LLVM would otherwise trade one library function for another, which may round differently.
    function->addFnAttr(llvm::Attribute::NoBuiltin);
    if (effects.doesNotAccessMemory()) function->setSpeculatable();
    addresses_[name] = address;
    return function;
  }

  const std::map<std::string, void*>& addresses() const { return addresses_; }

 private:
  std::map<std::string, void*> addresses_;
};

}  // namespace gk::cpu
