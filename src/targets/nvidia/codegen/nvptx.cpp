#include "targets/nvidia/codegen/nvptx.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <map>

#include "codegen/headroom.h"
#include "codegen/llvm_support.h"
#include "targets/nvidia/codegen/data_layout.h"

namespace gk::nvidia {
namespace {

// A third of the time of default<O2>, for machine code of the same size and register count: ptxas
// optimises again, and nothing is vectorised.
constexpr const char* kPasses =
    "function(sroa,simplifycfg),always-inline,cgscc(inline,function-attrs),globaldce,"
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,correlated-propagation,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch),loop(indvars,loop-deletion,loop-unroll-full),"
    "sroa,gvn,sccp,dse,loop-mssa(licm),loop-unroll<O2>,adce,instcombine<no-verify-fixpoint>,"
    "simplifycfg),globaldce";

// Most of those take quadratic time over thousands of branches. ptxas still optimises.
constexpr std::size_t kManyBlocks = 2000;
constexpr const char* kLinearPasses = "always-inline,globaldce,function(sroa,early-cse,adce)";

#if LLVM_VERSION_MAJOR >= 21
llvm::Triple triple() { return llvm::Triple(kTriple); }
#else
std::string triple() { return kTriple; }
#endif

llvm::TargetMachine* create_machine(const Arch& arch) {
  codegen::require_headroom(codegen::kSetUpBytes);
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple(), error);
  if (!target) throw InternalError(error);
  llvm::TargetOptions options;
  // Only instructions marked `contract` are fused. The others are printed with `.rn`, which keeps
  // ptxas from fusing them too.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return target->createTargetMachine(
      triple(), arch.name(), "+ptx" + std::to_string(arch.ptx_version), options, std::nullopt);
}

// Machines are never destroyed, as LLVM's own statics may go first when the process ends.
llvm::TargetMachine& machine_for(const Arch& arch) {
  static std::map<int, llvm::TargetMachine*> machines;
  llvm::TargetMachine*& machine = machines[arch.llvm_number];
  if (!machine) machine = create_machine(*newest_arch_for(arch.llvm_number));
  return *machine;
}

llvm::DataLayout native_layout() { return machine_for(oldest_arch()).createDataLayout(); }

// A copy of an i1, i32 or i64 that LLVM cannot see through, and that ptxas removes.
llvm::Value* opaque_copy(llvm::IRBuilder<>& builder, llvm::Value* value) {
  const unsigned bits = value->getType()->getIntegerBitWidth();
  const std::string kind = bits == 1 ? "b" : bits == 32 ? "r" : "l";
  const std::string type = bits == 1 ? "pred" : "b" + std::to_string(bits);
  auto* copy =
      llvm::InlineAsm::get(llvm::FunctionType::get(value->getType(), value->getType(), false),
                           "mov." + type + " $0, $1;", "=" + kind + "," + kind, false);
  return builder.CreateCall(copy, value);
}

// LLVM 19 converts a signed bit that is set to 1, not -1, and its code generator finds such bits
// in any integer that can only be 0 or -1.
void hide_signed_bits(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!llvm::isa<llvm::SIToFPInst>(instruction) || instruction.getType()->isVectorTy())
        continue;
      const unsigned bits = instruction.getOperand(0)->getType()->getIntegerBitWidth();
      if (bits > 64) continue;
      llvm::IRBuilder<> builder(&instruction);
      llvm::Value* integer = builder.CreateSExtOrTrunc(instruction.getOperand(0),
                                                       builder.getIntNTy(bits > 32 ? 64 : 32));
      instruction.setOperand(0, opaque_copy(builder, integer));
    }
  }
}

// Turns `c ? x : (d ? x : y)` and its mirror images into one select.
void merge_with_inner_select(llvm::SelectInst& outer) {
  for (const unsigned arm : {1, 2}) {
    llvm::Value* shared = outer.getOperand(3 - arm);
    auto* inner = llvm::dyn_cast<llvm::SelectInst>(outer.getOperand(arm));
    if (inner == nullptr || !inner->hasOneUse() ||
        (inner->getTrueValue() != shared && inner->getFalseValue() != shared)) {
      continue;
    }
    llvm::IRBuilder<> builder(&outer);
    const auto gives_shared = [&](llvm::SelectInst& choice) {
      llvm::Value* condition = choice.getCondition();
      return choice.getTrueValue() == shared ? condition : builder.CreateNot(condition);
    };
    llvm::Value* first = gives_shared(outer);
    outer.setCondition(builder.CreateLogicalOr(first, gives_shared(*inner)));
    outer.setTrueValue(shared);
    outer.setFalseValue(inner->getOperand(inner->getTrueValue() == shared ? 2 : 1));
    return;
  }
}

// A select of 64 bits takes two instructions, whereas a comparison can take in another's result for
// nothing. But LLVM's code generator makes two selects of one on `a && b`, unless a copy hides
// that.
void combine_selects(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction);
      if (choice == nullptr || !choice->getType()->isDoubleTy()) continue;
      merge_with_inner_select(*choice);
      llvm::Value* condition = choice->getCondition();
      if (!llvm::PatternMatch::match(condition, llvm::PatternMatch::m_LogicalOp())) continue;
      llvm::IRBuilder<> builder(choice);
      choice->setCondition(opaque_copy(builder, condition));
    }
  }
}

void set_directive(std::string& ptx, const std::string& directive, const std::string& value) {
  const std::size_t line = ptx.find("\n" + directive + " ");
  ensure(line != std::string::npos, "PTX starts with its version and target");
  const std::size_t start = line + directive.size() + 2;
  ptx.replace(start, ptx.find_first_of(",\n", start) - start, value);
}

}  // namespace

std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context, const std::string& id) {
  // The id is printed in a comment, which a line break would end.
  std::string one_line = id;
  for (char& c : one_line) {
    if (static_cast<unsigned char>(c) < ' ') c = ' ';
  }
  auto module = std::make_unique<llvm::Module>(one_line, context);
  retarget(*module);
  return module;
}

void retarget(llvm::Module& module) {
  module.setTargetTriple(triple());
  module.setDataLayout(native_layout());
}

std::string layout_fault(const llvm::DataLayout& layout) {
  if (layout.isBigEndian()) return "a GPU is little-endian";
  if (layout.getPointerSizeInBits() != 64 || layout.getIndexSizeInBits(0) != 64) {
    return "a GPU's pointers have 64 bits";
  }
  if (layout.getAllocaAddrSpace() != 0 || layout.getProgramAddressSpace() != 0 ||
      layout.getDefaultGlobalsAddressSpace() != 0) {
    return "variables and functions must be in address space 0";
  }
  llvm::LLVMContext context;
  llvm::Type* const types[] = {
      llvm::Type::getInt16Ty(context),  llvm::Type::getInt32Ty(context),
      llvm::Type::getInt64Ty(context),  llvm::Type::getFloatTy(context),
      llvm::Type::getDoubleTy(context), llvm::PointerType::get(context, 0)};
  for (llvm::Type* type : types) {
    if (layout.getABITypeAlign(type).value() != layout.getTypeStoreSize(type).getFixedValue()) {
      return "a GPU aligns each number and pointer to its own size";
    }
  }
  return "";
}

void check_data_layout(const std::string& layout) {
  llvm::Expected<llvm::DataLayout> parsed = llvm::DataLayout::parse(layout);
  const std::string fault = parsed ? layout_fault(*parsed) : llvm::toString(parsed.takeError());
  if (!fault.empty()) {
    throw ArgumentError("`layout` (\"" + layout + "\") is not a data layout for a GPU: " + fault +
                        ".");
  }
}

void tidy(llvm::Module& module) {
  codegen::run_passes(module, machine_for(oldest_arch()),
                      "function(sroa,early-cse,simplifycfg,adce),strip-dead-prototypes");
}

std::string compile_with_nvptx(llvm::Module& module, const Arch& arch) {
  llvm::TargetMachine& machine = machine_for(arch);
  const bool has_many_blocks = codegen::most_blocks(module) > kManyBlocks;
  codegen::run_passes(module, machine, has_many_blocks ? kLinearPasses : kPasses);
  machine.setOptLevel(has_many_blocks ? llvm::CodeGenOptLevel::None
                                      : llvm::CodeGenOptLevel::Default);
  hide_signed_bits(module);
  combine_selects(module);
  std::string ptx = codegen::generate_code(module, machine, llvm::CodeGenFileType::AssemblyFile);
  if (arch.number != arch.llvm_number ||
      arch.ptx_version != newest_arch_for(arch.llvm_number)->ptx_version) {
    // A later architecture or version has every instruction of an earlier one.
    set_directive(ptx, ".target", arch.name());
    set_directive(
        ptx, ".version",
        std::to_string(arch.ptx_version / 10) + "." + std::to_string(arch.ptx_version % 10));
  }
  return ptx;
}

}  // namespace gk::nvidia
