#include "codegen/llvm_support.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

namespace gk::codegen {
namespace {

void keep_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  stream << '\n';
}

// LLVM's own promotion visits the whole function for each variable, and there is one for each
// result of a construct. This looks only between a variable's stores and its loads.
void promote_variables(llvm::Function& function) {
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (variable != nullptr && llvm::isAllocaPromotable(variable)) variables.push_back(variable);
  }
  for (llvm::AllocaInst* variable : variables) {
    llvm::SmallVector<llvm::Instruction*> accesses;
    for (llvm::User* user : variable->users())
      accesses.push_back(llvm::cast<llvm::Instruction>(user));
    if (accesses.empty() || !llvm::all_of(accesses, llvm::IsaPred<llvm::LoadInst, llvm::StoreInst>))
      continue;
    // In program order, a value that passes through many stores is replaced once, not at each.
    std::reverse(accesses.begin(), accesses.end());
    llvm::SSAUpdater updater;
    llvm::LoadAndStorePromoter(accesses, updater).run(accesses);
  }
}

}  // namespace

Diagnostics::Diagnostics(llvm::LLVMContext& context) : context_(context) {
  context_.setDiagnosticHandlerCallBack(keep_error, &errors_);
}

Diagnostics::~Diagnostics() { context_.setDiagnosticHandlerCallBack(nullptr, nullptr); }

void Diagnostics::throw_if_any() const {
  if (!errors_.empty()) throw CompileError("LLVM could not compile the code: " + errors_);
}

std::size_t most_blocks(const llvm::Module& module) {
  std::size_t most = 0;
  for (const llvm::Function& function : module) most = std::max(most, function.size());
  return most;
}

std::string find_faults(const llvm::Module& module) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  llvm::verifyModule(module, &stream);
  return faults;
}

void run_passes(llvm::Module& module, llvm::TargetMachine& machine, const std::string& passes) {
  const Diagnostics diagnostics(module.getContext());
  constexpr std::size_t kManyBlocks = 500;
  for (llvm::Function& function : module) {
    if (function.size() > kManyBlocks) promote_variables(function);
  }
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager manager;
  if (llvm::Error error = builder.parsePassPipeline(manager, passes)) {
    throw InternalError(llvm::toString(std::move(error)));
  }
  manager.run(module, modules);
  diagnostics.throw_if_any();
}

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine,
                          llvm::CodeGenFileType kind) {
  const Diagnostics diagnostics(module.getContext());
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager manager;
  ensure(!machine.addPassesToEmitFile(manager, stream, nullptr, kind), "the target emits code");
  manager.run(module);
  diagnostics.throw_if_any();
  return std::string(code);
}

std::string print(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, nullptr);
  return text;
}

}  // namespace gk::codegen
