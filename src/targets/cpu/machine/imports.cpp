#include "targets/cpu/machine/imports.h"

#include "ir/error.h"
#include "runtime/host_routines.h"
#include "targets/cpu/math/libm.h"
#include "targets/cpu/math/sleef_math.h"
#include "targets/cpu/math/vector_math.h"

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

void* find_import(const std::string& name) {
  const auto own = runtime::host_routines().find(name);
  if (own != runtime::host_routines().end()) return own->second;
  for (const auto find : {find_patch_routine, find_libm_symbol, find_sleef_symbol}) {
    if (void* address = find(name)) return address;
  }
  throw InternalError("generated code calls `" + name + "`, which this process lacks");
}

}  // namespace gk::cpu
