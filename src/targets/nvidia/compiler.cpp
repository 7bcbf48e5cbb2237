// The routes from a module, or from IR text, to each kind of code.
#include "targets/nvidia/compiler.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <algorithm>

#include "codegen/isolate.h"
#include "codegen/llvm_support.h"
#include "targets/nvidia/codegen/libdevice.h"
#include "targets/nvidia/codegen/modules.h"
#include "targets/nvidia/codegen/nvptx.h"
#include "targets/nvidia/nvvm/dialect.h"
#include "targets/nvidia/nvvm/libnvvm.h"
#include "targets/nvidia/toolkit/jitlink.h"
#include "targets/nvidia/toolkit/nvrtc.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

using runtime::Backend;

// PTX starts, after any comments, with its version.
bool is_ptx(llvm::StringRef code) {
  for (;;) {
    code = code.ltrim();
    if (code.consume_front("//")) {
      code = code.split('\n').second;
    } else if (code.consume_front("/*")) {
      code = code.split("*/").second;
    } else {
      return code.starts_with(".version");
    }
  }
}

std::string dialect_of(llvm::Module& module) {
  lower_to_dialect(module);
  return print_dialect(module);
}

// Both back ends turn `x < 0 ? x : 0` into `min`, which takes -0 to be the less. No number lies
// between zero and the least denormal, so a comparison with that says the same, and is left alone.
void keep_signs_of_zero(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* test = llvm::dyn_cast<llvm::FCmpInst>(&instruction);
      if (test == nullptr || !(test->isStrictPredicate() || test->isNonStrictPredicate())) continue;
      if (llvm::isa<llvm::ConstantFP>(test->getOperand(0))) test->swapOperands();
      const auto* zero = llvm::dyn_cast<llvm::ConstantFP>(test->getOperand(1));
      if (zero == nullptr || !zero->isZero()) continue;
      const llvm::fltSemantics& format = zero->getValue().getSemantics();
      if (function.getDenormalMode(format) != llvm::DenormalMode::getIEEE()) continue;
      const llvm::CmpInst::Predicate order = test->getOrderedPredicate();
      const bool is_below = order == llvm::CmpInst::FCMP_OLT || order == llvm::CmpInst::FCMP_OGE;
      test->setOperand(
          1, llvm::ConstantFP::get(zero->getType(), llvm::APFloat::getSmallest(format, is_below)));
      test->setPredicate(test->getFlippedStrictnessPredicate());
    }
  }
}

// LLVM's part of the way to PTX: all of it, or as far as the text that libNVVM reads.
std::string translate(llvm::Module& module, const Arch& arch, Backend backend, bool fast_math) {
  retarget(module);
  if (!fast_math) keep_signs_of_zero(module);
  if (backend == Backend::Nvvm) return dialect_of(module);
  link_libdevice(module, arch);
  return compile_with_nvptx(module, arch);
}

std::string finish_ptx(const std::string& translated, const Arch& arch, Backend backend,
                       bool fast_math) {
  return backend == Backend::Nvvm ? compile_with_libnvvm(translated, arch, fast_math) : translated;
}

// What is kept of a module once LLVM has done with it.
struct Translation {
  std::string text;
  std::string first_function;
  std::vector<std::string> undefined;  // The routines that neither it nor libdevice defines.
};

Translation build(const ModuleSource& source,
                  const std::function<std::string(llvm::Module&)>& to_text) {
  const codegen::Reply reply = codegen::run_llvm(source.functions, [&] {
    llvm::LLVMContext context;
    const auto module = build_module(context, source);
    tidy(*module);
    codegen::Reply made = {"", module->empty() ? "" : module->begin()->getName().str()};
    for (const llvm::Function& function : *module) {
      if (function.isDeclaration() && !function.isIntrinsic() && !is_from_libdevice(function))
        made.push_back(function.getName().str());
    }
    made[0] = to_text(*module);
    return made;
  });
  return {reply[0], reply[1], {reply.begin() + 2, reply.end()}};
}

// LLVM can crash on a user's IR, and no check made beforehand finds all such cases.
std::string read(const std::string& llvm_text,
                 const std::function<std::string(llvm::Module&)>& to_text) {
  const auto work = [&] {
    llvm::LLVMContext context;
    return codegen::Reply{to_text(*read_module(context, llvm_text))};
  };
  return codegen::run_isolated(work).front();
}

bool is_fast_math(const ModuleSource& source) {
  return std::all_of(source.functions.begin(), source.functions.end(),
                     [](const ir::Function* function) { return function->fast_math; });
}

std::string dialect_for_linking(llvm::Module& module, bool fast_math) {
  retarget(module);
  if (!fast_math) keep_signs_of_zero(module);
  lower_to_dialect(module);
  // The linker drops, without a word, whatever is not listed as used.
  std::vector<llvm::GlobalValue*> defined;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && function.hasExternalLinkage()) defined.push_back(&function);
  }
  llvm::appendToUsed(module, defined);
  return print_dialect(module);
}

std::vector<ir::CudaSource> linked_sources(const ModuleSource& source) {
  std::vector<ir::CudaSource> sources;
  for (const ir::Function* function : source.functions) {
    for (const ir::CudaSource& linked : function->linked) {
      const auto is_same = [&](const ir::CudaSource& other) {
        return other.code == linked.code && other.headers == linked.headers &&
               other.options == linked.options;
      };
      if (std::none_of(sources.begin(), sources.end(), is_same)) sources.push_back(linked);
    }
  }
  return sources;
}

bool is_declared_extern(llvm::StringRef ptx, const std::string& name) {
  for (;;) {
    ptx = ptx.split(".extern .func").second.ltrim();
    if (ptx.empty()) return false;
    if (ptx.starts_with("(")) ptx = ptx.split(')').second.ltrim();  // The result.
    if (ptx.take_front(ptx.find_first_of("(; \n")) == name) return true;
  }
}

// Only NVIDIA's compiler can inline CUDA C++.
KernelCode linked_ptx_of(const ModuleSource& source, std::vector<ir::CudaSource> sources,
                         const Arch& arch) {
  const bool fast_math = is_fast_math(source);
  const Translation made =
      build(source, [&](llvm::Module& module) { return dialect_for_linking(module, fast_math); });
  std::vector<std::string> pieces = {compile_for_linking(made.text, arch, fast_math)};
  for (ir::CudaSource& linked : sources) {
    // The linker takes one setting for all its pieces, and an early NVRTC refuses a second.
    llvm::erase_if(linked.options,
                   [](llvm::StringRef option) { return option.ltrim('-').starts_with("fmad"); });
    linked.options.emplace_back(fast_math ? "--fmad=true" : "--fmad=false");
    pieces.push_back(compile_cuda(linked, {}, arch.name(), runtime::SourceOutput::LtoIr).code);
  }
  const std::string ptx = link_to_ptx(pieces, arch.name(), fast_math);
  // A link to PTX leaves what it cannot find for the driver.
  for (const std::string& name : made.undefined) {
    if (!is_declared_extern(ptx, name)) continue;
    throw CompileError("The code calls the routine `" + name +
                       "`, but no program in `.link` defines it as `extern \"C\" __device__`.");
  }
  return {ptx, made.first_function};
}

void refuse_undefined_routines(const llvm::Module& module, const ir::Function& kernel) {
  for (const llvm::Function& function : module) {
    if (!function.isDeclaration() || function.isIntrinsic() || is_from_libdevice(function))
      continue;
    throw CompileError("`" + kernel.name + "` calls the routine `" + function.getName().str() +
                       "`, which is not defined on the GPU. " +
                       (has_toolkit() ? "It is not one of libdevice's, and `.link` is empty."
                                      : "If it is one of libdevice's, install the CUDA toolkit or "
                                        "set CUDA_HOME to its folder."));
  }
}

// Given a kernel, the PTX is for a launch, and so can leave no routine to be linked later.
KernelCode ptx_of(const ModuleSource& source, const Arch& arch, Backend backend,
                  const ir::Function* kernel = nullptr) {
  if (auto sources = linked_sources(source); !sources.empty())
    return linked_ptx_of(source, std::move(sources), arch);
  const bool fast_math = is_fast_math(source);
  const Translation made = build(source, [&](llvm::Module& module) {
    if (kernel != nullptr) refuse_undefined_routines(module, *kernel);
    return translate(module, arch, backend, fast_math);
  });
  return {finish_ptx(made.text, arch, backend, fast_math), made.first_function};
}

}  // namespace

std::string llvm_text(const ModuleSource& source) { return build(source, codegen::print).text; }

std::string generate_ptx(const ModuleSource& source, const std::string& arch, Backend backend) {
  return ptx_of(source, find_arch(arch), backend).ptx;
}

std::string generate_lto_ir(const ModuleSource& source, const std::string& arch) {
  const Arch& target = find_arch(arch);
  const bool fast_math = is_fast_math(source);
  const Translation made =
      build(source, [&](llvm::Module& module) { return dialect_for_linking(module, fast_math); });
  return compile_for_linking(made.text, target, fast_math);
}

KernelCode compile_kernel(const ir::Function& kernel, const Arch& arch, Backend backend) {
  try {
    return ptx_of({kernel.name, "", {&kernel}}, arch, backend, &kernel);
  } catch (const UnknownArch&) {
    // A GPU that is newer than the toolkit runs the PTX of an earlier one.
    const Arch* earlier = newest_arch_for(arch.number - 1);
    if (!earlier) throw;
    return compile_kernel(kernel, *earlier, backend);
  }
}

std::string generate_ptx(const std::string& llvm_text, const std::string& arch, Backend backend) {
  const Arch& target = find_arch(arch);
  if (is_ptx(llvm_text)) throw CompileError("The code is already PTX, not LLVM IR.");
  const std::string translated = read(llvm_text, [&](llvm::Module& module) {
    return translate(module, target, backend, /*fast_math=*/false);
  });
  return finish_ptx(translated, target, backend, /*fast_math=*/false);
}

std::string to_nvvm_dialect(const std::string& code) {
  if (is_ptx(code) || llvm::StringRef(code).starts_with(kDialectBanner)) return code;
  return read(code, dialect_of);
}

}  // namespace gk::nvidia
