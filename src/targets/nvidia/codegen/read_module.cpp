// Parses and checks LLVM IR that a user supplies.
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/TargetParser/Triple.h>

#include "codegen/llvm_support.h"
#include "targets/nvidia/codegen/libdevice.h"
#include "targets/nvidia/codegen/modules.h"
#include "targets/nvidia/codegen/names.h"
#include "targets/nvidia/codegen/nvptx.h"

namespace gk::nvidia {
namespace {

void check_target(const llvm::Module& module) {
  const llvm::Triple triple(module.getTargetTriple());
  if (!triple.str().empty() && triple.getArch() != llvm::Triple::nvptx64) {
    throw CompileError("The LLVM IR is for " + triple.str() + ", not for " + kTriple + ".");
  }
  const std::string fault = layout_fault(module.getDataLayout());
  if (!fault.empty()) throw CompileError("The LLVM IR's data layout is wrong: " + fault + ".");
}

// Each of these would otherwise come out as PTX that the driver refuses, or as wrong code.
void check_declarations(const llvm::Module& module) {
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration() || value.use_empty()) continue;
    const std::string name = value.getName().str();
    const auto* function = llvm::dyn_cast<llvm::Function>(&value);
    if (function && function->isIntrinsic()) {
      if (function->getIntrinsicID() != llvm::Intrinsic::not_intrinsic) continue;
      throw CompileError("The LLVM IR calls `" + name + "`, which is not a known intrinsic.");
    }
    if (!is_ptx_identifier(name)) {
      throw CompileError("`" + name + "` cannot be the name of an external symbol in PTX.");
    }
    if (function && is_from_libdevice(*function))
      resolve_routine(name, function->getFunctionType());
  }
}

// Both back ends would expand `frem` to an inexact divide, round and multiply.
void make_remainders_exact(llvm::Function& function) {
  for (llvm::Instruction& old : llvm::make_early_inc_range(llvm::instructions(function))) {
    const llvm::Type* type = old.getType();
    if (old.getOpcode() != llvm::Instruction::FRem || !(type->isFloatTy() || type->isDoubleTy())) {
      continue;
    }
    llvm::IRBuilder<> builder(&old);
    old.replaceAllUsesWith(call_libdevice(builder, "fmod", {old.getOperand(0), old.getOperand(1)}));
    old.eraseFromParent();
  }
}

void rename_definitions(llvm::Module& module) {
  std::vector<llvm::GlobalValue*> misnamed;
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (llvm::GlobalValue& value : module.global_values()) {
    const std::string name = value.getName().str();
    if (is_ptx_identifier(name) || value.getName().starts_with("llvm.")) {
      taken.insert(name);
    } else {
      misnamed.push_back(&value);
      names.push_back(name);
    }
  }
  names = distinct_ptx_identifiers(names, std::move(taken));
  for (std::size_t i = 0; i < names.size(); ++i) misnamed[i]->setName(names[i]);
}

}  // namespace

std::unique_ptr<llvm::Module> read_module(llvm::LLVMContext& context, const std::string& text) {
  // Text that names no target or layout is read under ours.
  auto module = new_module(context, "text");
  const codegen::Diagnostics diagnostics(context);
  llvm::SMDiagnostic problem;
  if (llvm::parseAssemblyInto({text, "text"}, module.get(), nullptr, problem)) {
    throw CompileError("The code is not LLVM IR: " + problem.getMessage().str() + ", at line " +
                       std::to_string(problem.getLineNo()) + ": `" +
                       problem.getLineContents().trim().take_front(200).str() + "`.");
  }
  diagnostics.throw_if_any();
  check_target(*module);
  const std::string faults = codegen::find_faults(*module);
  if (!faults.empty()) throw CompileError("The LLVM IR is not valid: " + faults);
  check_declarations(*module);
  rename_definitions(*module);
  for (llvm::Function& function : *module) make_remainders_exact(function);
  return module;
}

}  // namespace gk::nvidia
