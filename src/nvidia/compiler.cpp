// The routes from a module, or from IR text, to each kind of code.
#include "nvidia/compiler.h"

#include <algorithm>

#include "emit/llvm_support.h"
#include "nvidia/dialect.h"
#include "nvidia/isolate.h"
#include "nvidia/libdevice.h"
#include "nvidia/libnvvm.h"
#include "nvidia/modules.h"
#include "nvidia/nvidia.h"
#include "nvidia/nvptx.h"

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

std::string ptx_of(llvm::Module& module, const Arch& arch, Backend backend, bool fast_math) {
  retarget(module);
  if (backend == Backend::Nvvm) return compile_with_libnvvm(dialect_of(module), arch, fast_math);
  link_libdevice(module, arch);
  return compile_with_nvptx(module, arch);
}

std::unique_ptr<llvm::Module> build_tidy_module(llvm::LLVMContext& context,
                                                const ModuleSource& source) {
  auto module = build_module(context, source);
  tidy(*module);
  return module;
}

void refuse_undefined_routines(const llvm::Module& module, const ir::Function& kernel) {
  for (const llvm::Function& function : module) {
    if (!function.isDeclaration() || function.isIntrinsic() || is_from_libdevice(function))
      continue;
    throw CompileError("`" + kernel.name + "` calls the routine `" + function.getName().str() +
                       "`, which is not defined on the GPU. " +
                       (has_toolkit() ? "It is not one of libdevice's."
                                      : "If it is one of libdevice's, install the CUDA toolkit or "
                                        "set CUDA_HOME to its folder."));
  }
}

}  // namespace

std::string llvm_text(const ModuleSource& source) {
  llvm::LLVMContext context;
  return emit::print(*build_tidy_module(context, source));
}

std::string generate_ptx(const ModuleSource& source, const std::string& arch, Backend backend) {
  const Arch& target = find_arch(arch);
  const bool fast_math =
      std::all_of(source.functions.begin(), source.functions.end(),
                  [](const ir::Function* function) { return function->fast_math; });
  llvm::LLVMContext context;
  return ptx_of(*build_tidy_module(context, source), target, backend, fast_math);
}

KernelCode compile_kernel(const ir::Function& kernel, const Arch& arch, Backend backend) {
  llvm::LLVMContext context;
  const auto module = build_tidy_module(context, {kernel.name, "", {&kernel}});
  refuse_undefined_routines(*module, kernel);
  const std::string entry = module->begin()->getName().str();
  return {ptx_of(*module, arch, backend, kernel.fast_math), entry};
}

std::string generate_ptx(const std::string& llvm_text, const std::string& arch, Backend backend) {
  const Arch& target = find_arch(arch);
  if (is_ptx(llvm_text)) throw CompileError("The code is already PTX, not LLVM IR.");
  if (backend == Backend::Nvvm) load_libnvvm();  // Once, rather than in every child.
  return run_isolated([&] {
    llvm::LLVMContext context;
    return ptx_of(*read_module(context, llvm_text), target, backend, /*fast_math=*/false);
  });
}

std::string to_nvvm_dialect(const std::string& code) {
  if (is_ptx(code) || llvm::StringRef(code).starts_with(kDialectBanner)) return code;
  return run_isolated([&] {
    llvm::LLVMContext context;
    return dialect_of(*read_module(context, code));
  });
}

}  // namespace gk::nvidia
