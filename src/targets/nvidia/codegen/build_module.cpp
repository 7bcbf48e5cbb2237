// Wraps the emitter's code in kernels and device routines.
#include <llvm/Config/llvm-config.h>

#include "codegen/emit.h"
#include "codegen/llvm_support.h"
#include "targets/nvidia/codegen/data_layout.h"
#include "targets/nvidia/codegen/gpu_target.h"
#include "targets/nvidia/codegen/modules.h"
#include "targets/nvidia/codegen/names.h"
#include "targets/nvidia/codegen/nvptx.h"

namespace gk::nvidia {
namespace {

void annotate(llvm::Function& function, const std::string& key, std::int64_t value) {
  llvm::LLVMContext& context = function.getContext();
  llvm::Constant* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
  function.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::ValueAsMetadata::get(&function), llvm::MDString::get(context, key),
                    llvm::ValueAsMetadata::get(number)}));
}

void mark_kernel(llvm::Function& function, const ir::Function& source) {
  const std::optional<ir::Dim3>& block = source.block_size;
  annotate(function, "kernel", 1);
  // Later LLVMs read annotations only when they parse them.
  if (LLVM_VERSION_MAJOR >= 20) function.setCallingConv(llvm::CallingConv::PTX_Kernel);
  if (!block) return;
  // ptxas then keeps to the registers that such a block can have. It refuses `maxntid` as well.
  std::string sizes;
  for (int axis = 0; axis < 3; ++axis) {
    annotate(function, std::string("reqntid") + "xyz"[axis], (*block)[axis]);
    sizes += (axis ? "," : "") + std::to_string((*block)[axis]);
  }
  if (LLVM_VERSION_MAJOR >= 21) function.addFnAttr("nvvm.reqntid", sizes);
  if (source.min_resident_blocks == 0) return;
  annotate(function, "minctasm", source.min_resident_blocks);
  if (LLVM_VERSION_MAJOR >= 21)
    function.addFnAttr("nvvm.minctasm", std::to_string(source.min_resident_blocks));
}

llvm::Function* declare(llvm::Module& module, const ir::Function& source, const std::string& name) {
  llvm::LLVMContext& context = module.getContext();
  std::vector<llvm::Type*> parameters;
  for (const ir::Parameter& parameter : source.parameters) {
    const ir::Type type = source.type(parameter.value);
    parameters.push_back(type == ir::Type::Pointer
                             ? llvm::PointerType::get(context, parameter.address_space)
                             : codegen::llvm_type(context, type));
  }
  if (!source.c_abi) parameters.push_back(codegen::llvm_type(context, ir::Type::Pointer));
  llvm::Type* result = source.is_kernel || source.body.results.empty()
                           ? llvm::Type::getVoidTy(context)
                           : codegen::llvm_type(context, source.type(source.body.result()));
  auto* function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                          llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  if (ir::uses(source, ir::Op::Barrier) || ir::uses_warps(source)) function->setConvergent();
  if (result->isIntegerTy(1) || result->isIntegerTy(8)) function->addRetAttr(llvm::Attribute::ZExt);
  if (source.is_kernel) mark_kernel(*function, source);
  return function;
}

void define(llvm::Function& function, const ir::Function& source) {
  codegen::Builder builder(llvm::BasicBlock::Create(function.getContext(), "entry", &function));
  std::vector<llvm::Value*> arguments;
  for (const ir::Parameter& parameter : source.parameters) {
    llvm::Argument* argument = function.getArg(arguments.size());
    argument->setName(to_ptx_identifier(parameter.name));
    if (parameter.read_only && argument->getType()->isPointerTy()) {
      // Together they let loads go through the read-only cache.
      argument->addAttr(llvm::Attribute::NoAlias);
      argument->addAttr(llvm::Attribute::ReadOnly);
    }
    arguments.push_back(parameter.address_space == 0
                            ? argument
                            : builder.CreateAddrSpaceCast(argument, builder.getPtrTy()));
  }
  llvm::Argument* mailbox = source.c_abi ? nullptr : function.getArg(arguments.size());
  if (mailbox) mailbox->setName("report");

  GpuTarget target(source, mailbox);
  target.return_if_cancelled(builder);
  llvm::Value* result = codegen::emit_body(source, target, builder, arguments, nullptr);
  if (function.getReturnType()->isVoidTy()) {
    builder.CreateRetVoid();
  } else {
    ensure(result, "a routine's body gives its result");
    builder.CreateRet(result);
  }
}

}  // namespace

std::unique_ptr<llvm::Module> build_module(llvm::LLVMContext& context, const ModuleSource& source) {
  auto module = new_module(context, source.id);
  if (!source.data_layout.empty()) {
    check_data_layout(source.data_layout);
    module->setDataLayout(source.data_layout);
  }
  std::vector<std::string> names;
  std::set<std::string> external;  // Their names are not ours to change.
  for (const ir::Function* function : source.functions) {
    names.push_back(function->name);
    for (const ir::Routine& routine : function->routines) external.insert(routine.name);
  }
  names = distinct_ptx_identifiers(names, std::move(external));
  for (std::size_t i = 0; i < names.size(); ++i) {
    define(*declare(*module, *source.functions[i], names[i]), *source.functions[i]);
  }
  const std::string faults = codegen::find_faults(*module);
  if (!faults.empty()) throw InternalError("The GPU's LLVM IR is not valid: " + faults);
  return module;
}

}  // namespace gk::nvidia
