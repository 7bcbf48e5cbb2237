// The dialect's pointers have element types, which LLVM's no longer do. So every pointer is printed
// as `i8*`, and is cast at each place where the type of its element matters.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ProfDataUtils.h>

#include <map>
#include <set>
#include <vector>

#include "ir/error.h"
#include "targets/nvidia/codegen/names.h"
#include "targets/nvidia/codegen/nvptx.h"
#include "targets/nvidia/nvvm/dialect.h"

namespace gk::nvidia {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;
using std::string;
using std::to_string;

// libNVVM accepts only a few spellings of the layout, and in CUDA 12.0 only long ones.
constexpr const char* kLayout =
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-"
    "v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";

template <class Print>
string capture(Print&& print) {
  string text;
  llvm::raw_string_ostream stream(text);
  print(stream);
  return text;
}

template <class Range, class Spell>
string join(Range&& range, Spell&& spell) {
  string text;
  for (auto&& item : range) text += (text.empty() ? "" : ", ") + spell(item);
  return text;
}

string when(bool condition, const string& text) { return condition ? text : ""; }

string quote(llvm::StringRef text) {
  return '"' + capture([&](auto& stream) { llvm::printEscapedString(text, stream); }) + '"';
}

string address_space(unsigned space) { return when(space, " addrspace(" + to_string(space) + ")"); }

string pointer_to(const string& element, unsigned space) {
  return element + address_space(space) + "*";
}

string enclose(const llvm::StructType* type, const string& fields) {
  return type->isPacked() ? "<{" + fields + "}>" : "{" + fields + "}";
}

string spell(const llvm::Type* type) {
  if (type->isPointerTy()) return pointer_to("i8", type->getPointerAddressSpace());
  if (const auto* array = dyn_cast<llvm::ArrayType>(type)) {
    return "[" + to_string(array->getNumElements()) + " x " + spell(array->getElementType()) + "]";
  }
  if (const auto* vector = dyn_cast<llvm::FixedVectorType>(type)) {
    return "<" + to_string(vector->getNumElements()) + " x " + spell(vector->getElementType()) +
           ">";
  }
  if (const auto* record = dyn_cast<llvm::StructType>(type)) {
    return enclose(record, join(record->elements(), spell));
  }
  if (const auto* function = dyn_cast<llvm::FunctionType>(type);
      function && !function->isVarArg()) {
    return spell(function->getReturnType()) + " (" + join(function->params(), spell) + ")";
  }
  const string text = capture([&](auto& stream) { type->print(stream); });
  if (type->isVoidTy() || type->isIntegerTy() || type->isHalfTy() || type->isFloatTy() ||
      type->isDoubleTy()) {
    return text;
  }
  throw CompileError("libNVVM has no type `" + text + "`.");
}

string symbol(const llvm::GlobalValue& global) {
  string name = global.getName().str();
  // An intrinsic's name spells its pointer types: `p1` was `p1i8`.
  if (const auto* function = dyn_cast<llvm::Function>(&global);
      function && function->isIntrinsic()) {
    name.clear();
    for (const llvm::StringRef part : llvm::split(global.getName(), '.')) {
      const bool is_pointer =
          part.size() > 1 && part[0] == 'p' && llvm::all_of(part.drop_front(), llvm::isDigit);
      name += when(!name.empty(), ".") + part.str() + when(is_pointer, "i8");
    }
  }
  return "@" + name;
}

// A global as a pointer to what it really holds.
string typed_symbol(const llvm::GlobalValue& global) {
  return pointer_to(spell(global.getValueType()), global.getAddressSpace()) + " " + symbol(global);
}

string linkage(const llvm::GlobalValue& global) {
  if (global.isDeclaration() || global.hasExternalLinkage()) return "";
  if (global.hasAppendingLinkage()) return "appending ";
  return global.hasLocalLinkage() ? "internal " : "weak ";
}

string alignment(llvm::MaybeAlign align) {
  return align ? ", align " + to_string(align->value()) : "";
}

string extension(llvm::AttributeSet attributes) {
  return when(attributes.hasAttribute(llvm::Attribute::ZExt), " zeroext") +
         when(attributes.hasAttribute(llvm::Attribute::SExt), " signext");
}

string flags(const Instruction& instruction) {
  if (isa<llvm::FPMathOperator>(instruction)) {
    return capture([&](auto& stream) { instruction.getFastMathFlags().print(stream); });
  }
  if (isa<llvm::OverflowingBinaryOperator>(instruction)) {
    return when(instruction.hasNoUnsignedWrap(), " nuw") +
           when(instruction.hasNoSignedWrap(), " nsw");
  }
  return when(isa<llvm::PossiblyExactOperator>(instruction) && instruction.isExact(), " exact");
}

// What nvvm.annotations says of a global, and what later LLVMs keep on the function instead.
std::map<string, std::uint64_t> annotations_of(const llvm::GlobalValue& global) {
  std::map<string, std::uint64_t> found;
  if (const auto* list = global.getParent()->getNamedMetadata("nvvm.annotations")) {
    for (const llvm::MDNode* node : list->operands()) {
      if (node->getNumOperands() == 0 ||
          llvm::mdconst::dyn_extract_or_null<llvm::GlobalValue>(node->getOperand(0)) != &global) {
        continue;
      }
      for (unsigned i = 1; i + 1 < node->getNumOperands(); i += 2) {
        const auto* key = llvm::dyn_cast_or_null<llvm::MDString>(node->getOperand(i).get());
        const auto* value =
            llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(node->getOperand(i + 1));
        if (key && value) found[key->getString().str()] = value->getLimitedValue();
      }
    }
  }
  const auto* function = dyn_cast<llvm::Function>(&global);
  if (!function) return found;
  if (function->getCallingConv() == llvm::CallingConv::PTX_Kernel) found["kernel"] = 1;
  for (const string key : {"reqntid", "maxntid", "minctasm", "maxnreg"}) {
    llvm::StringRef rest = function->getFnAttribute("nvvm." + key).getValueAsString();
    const bool has_axes = llvm::StringRef(key).ends_with("ntid");
    std::uint64_t number = 0;
    for (char axis = 'x'; axis <= 'z' && !rest.consumeInteger(10, number); ++axis) {
      found[has_axes ? key + axis : key] = number;
      rest.consume_front(",");
    }
  }
  return found;
}

// Whether it is a kernel's parameter whose memory nothing writes during the launch. Told so by
// `noalias`, CUDA 13 reads `c ? a[i] : b[i]` through the read-only cache even if `b` is written. So
// the loads are marked instead.
bool is_invariant(const Value* pointer) {
  const auto* argument = dyn_cast<llvm::Argument>(pointer);
  return argument != nullptr && argument->hasNoAliasAttr() &&
         argument->hasAttribute(llvm::Attribute::ReadOnly) &&
         annotations_of(*argument->getParent()).count("kernel") != 0;
}

bool reads_invariant(const llvm::LoadInst& load) {
  llvm::SmallVector<const Value*, 2> objects;
  llvm::getUnderlyingObjects(load.getPointerOperand(), objects, nullptr, /*MaxLookup=*/0);
  return load.isSimple() && !objects.empty() && llvm::all_of(objects, is_invariant);
}

class DialectPrinter {
 public:
  explicit DialectPrinter(const llvm::Module& module) : module_(module) {}

  string print() {
    out_ = string(kDialectBanner) + "target datalayout = " + quote(kLayout) +
           "\ntarget triple = " + quote(kTriple) + "\n";
    if (!module_.getModuleInlineAsm().empty()) {
      out_ += "module asm " + quote(module_.getModuleInlineAsm()) + "\n";
    }
    std::vector<string> annotations;
    for (const llvm::GlobalValue& global : module_.global_values()) {
      if (!isa<llvm::Function, llvm::GlobalVariable>(global)) refuse_in_dialect(global);
      if (global.isDeclaration()) continue;
      for (const auto& [key, value] : annotations_of(global)) {
        annotations.push_back(
            metadata(typed_symbol(global) + ", !" + quote(key) + ", i32 " + to_string(value)));
      }
    }
    for (const llvm::GlobalVariable& variable : module_.globals()) print_variable(variable);
    for (const llvm::Function& function : module_) {
      if (!function.isDeclaration() || !function.use_empty()) print_function(function);
    }
    for (const string& declaration : declarations_) out_ += "\n" + declaration + "\n";

    out_ += "\n!nvvmir.version = !{" + metadata("i32 2, i32 0") + "}\n";
    if (!annotations.empty())
      out_ += "!nvvm.annotations = !{" + llvm::join(annotations, ", ") + "}\n";
    for (std::size_t i = 0; i < metadata_.size(); ++i) {
      out_ += "!" + to_string(i) + " = !{" + metadata_[i] + "}\n";
    }
    return std::move(out_);
  }

 private:
  string metadata(const string& fields) {
    const std::size_t index = llvm::find(metadata_, fields) - metadata_.begin();
    if (index == metadata_.size()) metadata_.push_back(fields);
    return "!" + to_string(index);
  }

  // Every local gets a name, as the two dialects number unnamed ones differently.
  string fresh_name(llvm::StringRef hint) {
    return (hint.empty() ? "t" : to_ptx_identifier(hint.str())) + "." + to_string(locals_++);
  }

  const string& local_name(const Value* value) {
    string& name = names_[value];
    if (name.empty()) name = fresh_name(value->getName());
    return name;
  }

  string bare(const Value* value) {
    if (const auto* constant = dyn_cast<llvm::Constant>(value)) return spell_constant(*constant);
    if (!isa<Instruction, llvm::Argument, llvm::BasicBlock>(value)) refuse_in_dialect(*value);
    return "%" + local_name(value);
  }

  string typed(const Value* value) {
    return (isa<llvm::BasicBlock>(value) ? "label" : spell(value->getType())) + " " + bare(value);
  }

  template <class Range>
  string typed_list(Range&& values) {
    return join(values, [&](const Value* value) { return typed(value); });
  }

  string spell_constant(const llvm::Constant& constant) {
    llvm::Type* type = constant.getType();
    if (isa<llvm::UndefValue>(constant)) return "undef";
    if (isa<llvm::ConstantPointerNull>(constant)) return "null";
    if (isa<llvm::ConstantAggregateZero>(constant)) return "zeroinitializer";
    if (const auto* global = dyn_cast<llvm::GlobalValue>(&constant)) {
      return "bitcast (" + typed_symbol(*global) + " to " + spell(type) + ")";
    }
    if (const auto* expression = dyn_cast<llvm::ConstantExpr>(&constant)) {
      return spell_expression(*expression);
    }
    if (type->isAggregateType() || type->isVectorTy()) return spell_aggregate(constant);
    if (!isa<llvm::ConstantInt, llvm::ConstantFP>(constant)) refuse_in_dialect(constant);
    return capture([&](auto& stream) { constant.printAsOperand(stream, /*PrintType=*/false); });
  }

  string spell_aggregate(const llvm::Constant& constant) {
    llvm::Type* type = constant.getType();
    const auto* record = dyn_cast<llvm::StructType>(type);
    const auto* vector = dyn_cast<llvm::FixedVectorType>(type);
    if (!record && !vector && !type->isArrayTy()) refuse_in_dialect(constant);
    const unsigned count = record   ? record->getNumElements()
                           : vector ? vector->getNumElements()
                                    : type->getArrayNumElements();
    const string elements = join(
        llvm::seq(0u, count), [&](unsigned i) { return typed(constant.getAggregateElement(i)); });
    if (record) return enclose(record, elements);
    return vector ? "<" + elements + ">" : "[" + elements + "]";
  }

  string spell_expression(const llvm::ConstantExpr& expression) {
    const string opcode = expression.getOpcodeName();
    if (const auto* element = dyn_cast<llvm::GEPOperator>(&expression)) {
      const llvm::DataLayout& layout = module_.getDataLayout();
      llvm::APInt offset(layout.getIndexTypeSizeInBits(element->getType()), 0);
      if (!element->accumulateConstantOffset(layout, offset)) refuse_in_dialect(expression);
      return opcode + " (i8, " + typed(element->getPointerOperand()) + ", i64 " +
             to_string(offset.getSExtValue()) + ")";
    }
    return opcode + " (" + typed_list(expression.operands()) +
           when(expression.isCast(), " to " + spell(expression.getType())) + ")";
  }

  void print_variable(const llvm::GlobalVariable& variable) {
    out_ += "\n" + symbol(variable) + " = " +
            (variable.isDeclaration() ? "external " : linkage(variable));
    if (const unsigned space = variable.getAddressSpace())
      out_ += address_space(space).substr(1) + " ";
    out_ += when(variable.isExternallyInitialized(), "externally_initialized ") +
            (variable.isConstant() ? "constant " : "global ") +
            (variable.hasInitializer() ? typed(variable.getInitializer())
                                       : spell(variable.getValueType())) +
            when(variable.hasSection(), ", section " + quote(variable.getSection())) +
            alignment(variable.getAlign()) + "\n";
  }

  void print_function(const llvm::Function& function) {
    if (function.isVarArg()) refuse_in_dialect(function);
    names_.clear();
    locals_ = 0;
    const bool defined = !function.isDeclaration();
    const llvm::AttributeList attributes = function.getAttributes();
    const string parameters = join(function.args(), [&](const llvm::Argument& argument) {
      // Its element type could not be `i8`, as every other pointer's is.
      if (argument.hasPassPointeeByValueCopyAttr()) refuse_in_dialect(argument);
      return spell(argument.getType()) + extension(attributes.getParamAttrs(argument.getArgNo())) +
             when(defined && argument.hasNoAliasAttr() && !is_invariant(&argument), " noalias") +
             when(defined && argument.hasAttribute(llvm::Attribute::ReadOnly), " readonly") +
             when(defined, " " + bare(&argument));
    });
    out_ += "\n" +
            llvm::StringRef((defined ? "define " : "declare ") + linkage(function)).rtrim().str() +
            extension(attributes.getRetAttrs()) + " " + spell(function.getReturnType()) + " " +
            symbol(function) + "(" + parameters + ")" +
            when(function.isConvergent(), " convergent") +
            when(function.hasFnAttribute(llvm::Attribute::NoInline), " noinline") +
            when(function.hasFnAttribute(llvm::Attribute::AlwaysInline), " alwaysinline") +
            (defined ? " {\n" : "\n");
    if (!defined) return;
    for (const llvm::BasicBlock& block : function) {
      out_ += local_name(&block) + ":\n";
      for (const Instruction& instruction : block) {
        const string text = spell_instruction(instruction);
        out_ += "  " + (instruction.getType()->isVoidTy() ? "" : bare(&instruction) + " = ") +
                text + "\n";
      }
    }
    out_ += "}\n";
  }

  // Prints an instruction that the current one needs, and returns its name.
  string print_step(const string& text) {
    const string name = "%" + fresh_name("");
    out_ += "  " + name + " = " + text + "\n";
    return name;
  }

  // `pointer` as a pointer to `element`, with its type.
  string pointing_at(const llvm::Type* element, const Value* pointer) {
    const string type = pointer_to(spell(element), pointer->getType()->getPointerAddressSpace());
    return type + " " + print_step("bitcast " + typed(pointer) + " to " + type);
  }

  // Prints `text`, which gives a pointer to `element`, and spells its cast to a plain pointer.
  string as_plain_pointer(const Instruction& result, const llvm::Type* element,
                          const string& text) {
    const llvm::Type* type = result.getType();
    return "bitcast " + pointer_to(spell(element), type->getPointerAddressSpace()) + " " +
           print_step(text) + " to " + spell(type);
  }

  string spell_instruction(const Instruction& instruction) {
    const string opcode = instruction.getOpcodeName();
    const auto operand = [&](unsigned index) { return instruction.getOperand(index); };
    const auto pair = [&] { return typed(operand(0)) + ", " + bare(operand(1)); };
    const auto plain = [&] { return opcode + " " + typed_list(instruction.operands()); };
    const auto indices = [](llvm::ArrayRef<unsigned> path) {
      return ", " + join(path, [](unsigned index) { return to_string(index); });
    };
    if (instruction.isBinaryOp()) return opcode + flags(instruction) + " " + pair();
    if (instruction.isCast()) return plain() + " to " + spell(instruction.getType());
    switch (instruction.getOpcode()) {
      case Instruction::ICmp:
      case Instruction::FCmp:
        return opcode + " " +
               llvm::CmpInst::getPredicateName(cast<llvm::CmpInst>(instruction).getPredicate())
                   .str() +
               " " + pair();
      case Instruction::Select:
      case Instruction::ExtractElement:
      case Instruction::InsertElement:
        return plain();
      case Instruction::ShuffleVector:
        return plain() + ", " +
               typed(cast<llvm::ShuffleVectorInst>(instruction).getShuffleMaskForBitcode());
      case Instruction::ExtractValue:
        return plain() + indices(cast<llvm::ExtractValueInst>(instruction).getIndices());
      case Instruction::InsertValue:
        return plain() + indices(cast<llvm::InsertValueInst>(instruction).getIndices());
      case Instruction::PHI:
        return spell_phi(cast<llvm::PHINode>(instruction));
      case Instruction::Call:
        return spell_call(cast<llvm::CallInst>(instruction));
      case Instruction::Ret:
        return instruction.getNumOperands() ? plain() : "ret void";
      case Instruction::Unreachable:
        return opcode;
      case Instruction::Br:
        return spell_branch(instruction);
      case Instruction::Switch:
        return spell_switch(cast<llvm::SwitchInst>(instruction));
      default:
        return spell_access(instruction);
    }
  }

  string spell_phi(const llvm::PHINode& phi) {
    return "phi " + spell(phi.getType()) + " " +
           join(phi.incoming_values(), [&](const llvm::Use& use) {
             return "[" + bare(use.get()) + ", " + bare(phi.getIncomingBlock(use)) + "]";
           });
  }

  string spell_branch(const Instruction& branch) {
    if (branch.getNumSuccessors() == 1) return "br " + typed(branch.getSuccessor(0));
    string text =
        "br " + typed_list(std::vector<const Value*>{branch.getOperand(0), branch.getSuccessor(0),
                                                     branch.getSuccessor(1)});
    std::uint64_t taken = 0;
    std::uint64_t skipped = 0;
    if (llvm::extractBranchWeights(branch, taken, skipped)) {
      text += ", !prof " + metadata("!\"branch_weights\", i32 " + to_string(taken) + ", i32 " +
                                    to_string(skipped));
    }
    return text;
  }

  string spell_switch(const llvm::SwitchInst& choice) {
    string text = "switch " + typed(choice.getCondition());
    text += ", " + typed(choice.getDefaultDest()) + " [\n";
    for (const auto& option : choice.cases()) {
      text +=
          "    " + typed(option.getCaseValue()) + ", " + typed(option.getCaseSuccessor()) + "\n";
    }
    return text + "  ]";
  }

  string spell_call(const llvm::CallInst& call) {
    string callee;
    string attributes =
        when(call.isConvergent(), " convergent") + when(call.cannotDuplicate(), " noduplicate");
    if (const auto* assembly = dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
      callee = "asm " + when(assembly->hasSideEffects(), "sideeffect ") +
               quote(assembly->getAsmString()) + ", " + quote(assembly->getConstraintString());
      attributes += when(call.doesNotAccessMemory(), " nounwind readnone");
    } else if (const llvm::Function* function = call.getCalledFunction()) {
      callee = symbol(*function);
    } else {
      callee = print_step("bitcast " + typed(call.getCalledOperand()) + " to " +
                          pointer_to(spell(call.getFunctionType()), 0));
    }
    return "call " + spell(call.getType()) + " " + callee + "(" + typed_list(call.args()) + ")" +
           attributes;
  }

  string spell_access(const Instruction& instruction) {
    const string opcode =
        instruction.getOpcodeName() + when(instruction.isVolatile(), " volatile") + " ";
    const llvm::Type* type = instruction.getType();
    if (const auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
      return opcode + spell(type) + ", " + pointing_at(type, load->getPointerOperand()) +
             alignment(load->getAlign()) +
             (reads_invariant(*load) ? ", !invariant.load " + metadata("") : "");
    }
    if (const auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
      const Value* value = store->getValueOperand();
      const string pointer = pointing_at(value->getType(), store->getPointerOperand());
      return opcode + typed(value) + ", " + pointer + alignment(store->getAlign());
    }
    if (const auto* slot = dyn_cast<llvm::AllocaInst>(&instruction)) {
      const llvm::Type* element = slot->getAllocatedType();
      return as_plain_pointer(
          *slot, element,
          opcode + spell(element) +
              when(slot->isArrayAllocation(), ", " + typed(slot->getArraySize())) +
              alignment(slot->getAlign()));
    }
    if (const auto* step = dyn_cast<llvm::GetElementPtrInst>(&instruction);
        step && type->isPointerTy()) {
      const llvm::Type* source = step->getSourceElementType();
      string text = opcode + when(step->isInBounds(), "inbounds ") + spell(source) + ", " +
                    pointing_at(source, step->getPointerOperand());
      for (const Value* index : step->indices()) text += ", " + typed(index);
      return as_plain_pointer(*step, step->getResultElementType(), text);
    }
    if (const auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
      const Value* expected = swap->getCompareOperand();
      const string pointer = pointing_at(expected->getType(), swap->getPointerOperand());
      // The old dialect lets a failure be no more ordered than a success.
      return opcode + pointer + ", " + typed_list(llvm::drop_begin(swap->operands())) + " " +
             llvm::toIRString(swap->getMergedOrdering()) + " " +
             llvm::toIRString(swap->getFailureOrdering());
    }
    if (const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
      const string pointer = pointing_at(type, update->getPointerOperand());
      const string operands = pointer + ", " + typed(update->getValOperand());
      if (update->getOperation() == llvm::AtomicRMWInst::FAdd) {
        return "call " + declare_atomic_add(type, update->getPointerAddressSpace()) + "(" +
               operands + ")";
      }
      return opcode + llvm::AtomicRMWInst::getOperationName(update->getOperation()).str() + " " +
             operands + " " + llvm::toIRString(update->getOrdering());
    }
    refuse_in_dialect(instruction);
  }

  // Returns the intrinsic's result type and name.
  string declare_atomic_add(const llvm::Type* real, unsigned space) {
    const string suffix = "f" + to_string(real->getScalarSizeInBits());
    const string head =
        spell(real) + " @llvm.nvvm.atomic.load.add." + suffix + ".p" + to_string(space) + suffix;
    declarations_.insert("declare " + head + "(" + pointer_to(spell(real), space) + ", " +
                         spell(real) + ")");
    return head;
  }

  const llvm::Module& module_;
  string out_;
  std::vector<string> metadata_;
  std::set<string> declarations_;
  std::map<const Value*, string> names_;
  int locals_ = 0;
};

}  // namespace

std::string print_dialect(const llvm::Module& module) { return DialectPrinter(module).print(); }

}  // namespace gk::nvidia
