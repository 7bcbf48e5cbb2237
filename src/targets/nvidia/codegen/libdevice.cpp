#include "targets/nvidia/codegen/libdevice.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/IPO/Internalize.h>

#include <map>

#include "codegen/llvm_support.h"
#include "targets/nvidia/codegen/nvptx.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

constexpr const char* kPrefix = "__nv_";

// A function's body is read only if it is linked.
std::unique_ptr<llvm::Module> open_libdevice(llvm::LLVMContext& context) {
  auto library = llvm::getLazyBitcodeModule({libdevice_bitcode(), "libdevice"}, context);
  if (!library) {
    throw DeviceError("The CUDA toolkit's libdevice cannot be read (" +
                      llvm::toString(library.takeError()) + "). Install the toolkit again.");
  }
  return std::move(*library);
}

std::string spell(const llvm::FunctionType* type) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  type->print(stream);
  return text;
}

// Types are kept as text, which belongs to no context.
const std::map<std::string, std::string>& signatures() {
  static const auto table = [] {
    std::map<std::string, std::string> found;
    llvm::LLVMContext context;
    const auto library = open_libdevice(context);
    for (const llvm::Function& function : *library) {
      if (function.getName().starts_with(kPrefix)) {
        found[function.getName().str()] = spell(function.getFunctionType());
      }
    }
    return found;
  }();
  return table;
}

// libdevice asks how it is being compiled. LLVM 19 answers no to all but the architecture, which
// would make square roots approximate.
void answer_reflection(llvm::Module& module, const Arch& arch) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (!reflect) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    llvm::StringRef question;
    if (!call || call->arg_size() != 1 || !call->getType()->isIntegerTy() ||
        !llvm::getConstantStringInfo(call->getArgOperand(0), question)) {
      continue;
    }
    const int answer =
        question == "__CUDA_ARCH" ? 10 * arch.llvm_number : question.starts_with("__CUDA_PREC_");
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), answer));
    call->eraseFromParent();
  }
}

}  // namespace

llvm::Value* call_libdevice(llvm::IRBuilder<>& builder, const std::string& name,
                            llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::Type* real = arguments.front()->getType();
  const std::vector<llvm::Type*> parameters(arguments.size(), real);
  const llvm::FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      kPrefix + name + (real->isFloatTy() ? "f" : ""),
      llvm::FunctionType::get(real, parameters, false));
  return builder.CreateCall(callee, arguments);
}

std::string resolve_routine(const std::string& name, llvm::FunctionType* type) {
  if (!has_toolkit()) return name;
  const auto found =
      signatures().find(llvm::StringRef(name).starts_with(kPrefix) ? name : kPrefix + name);
  if (found == signatures().end()) return name;
  if (found->second != spell(type)) {
    throw CompileError("The routine `" + name + "` is declared as `" + spell(type) +
                       "`, but libdevice's is `" + found->second + "`.");
  }
  return found->first;
}

bool is_from_libdevice(const llvm::Function& function) {
  return function.isDeclaration() && function.getName().starts_with(kPrefix);
}

void link_libdevice(llvm::Module& module, const Arch& arch) {
  const bool needed = llvm::any_of(module, [](const llvm::Function& function) {
    return is_from_libdevice(function) && !function.use_empty();
  });
  if (!needed) return;
  const codegen::Diagnostics diagnostics(module.getContext());
  auto library = open_libdevice(module.getContext());
  retarget(*library);
  const bool failed = llvm::Linker::linkModules(
      module, std::move(library), llvm::Linker::LinkOnlyNeeded,
      [](llvm::Module& linked, const llvm::StringSet<>& added) {
        llvm::internalizeModule(
            linked, [&](const llvm::GlobalValue& value) { return !added.count(value.getName()); });
      });
  diagnostics.throw_if_any();
  ensure(!failed, "a link that fails says why");
  answer_reflection(module, arch);
}

}  // namespace gk::nvidia
