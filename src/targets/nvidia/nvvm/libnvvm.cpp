#include "targets/nvidia/nvvm/libnvvm.h"

#include <cstddef>
#include <iterator>

#include "codegen/isolate.h"
#include "ir/error.h"
#include "targets/nvidia/toolkit/shared_library.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

using Result = int;
using Handle = struct OpaqueProgram*;

constexpr Result kSuccess = 0;
constexpr Result kInvalidIr = 6;
constexpr Result kInvalidOption = 7;
constexpr Result kCompilationFailed = 9;

struct Nvvm {
  SharedLibrary library{"libNVVM", path_of(ToolkitFile::Libnvvm)};
  const char* (*describe)(Result) = library.find("nvvmGetErrorString");
  Result (*version)(int*, int*) = library.find("nvvmVersion");
  Result (*create)(Handle*) = library.find("nvvmCreateProgram");
  Result (*destroy)(Handle*) = library.find("nvvmDestroyProgram");
  Result (*add)(Handle, const char*, std::size_t,
                const char*) = library.find("nvvmAddModuleToProgram");
  Result (*add_lazily)(Handle, const char*, std::size_t,
                       const char*) = library.find("nvvmLazyAddModuleToProgram");
  Result (*verify)(Handle, int, const char**) = library.find("nvvmVerifyProgram");
  Result (*compile)(Handle, int, const char**) = library.find("nvvmCompileProgram");
  Result (*result_size)(Handle, std::size_t*) = library.find("nvvmGetCompiledResultSize");
  Result (*result)(Handle, char*) = library.find("nvvmGetCompiledResult");
  Result (*log_size)(Handle, std::size_t*) = library.find("nvvmGetProgramLogSize");
  Result (*log)(Handle, char*) = library.find("nvvmGetProgramLog");
};

const Nvvm& nvvm() {
  static const Nvvm functions;
  return functions;
}

class NvvmProgram {
 public:
  NvvmProgram() { check(nvvm().create(&handle_)); }
  NvvmProgram(const NvvmProgram&) = delete;
  NvvmProgram& operator=(const NvvmProgram&) = delete;
  ~NvvmProgram() { nvvm().destroy(&handle_); }

  Handle handle() const { return handle_; }

  void check(Result result) const {
    if (result == kSuccess) return;
    std::string log;
    if (handle_) read(nvvm().log_size, nvvm().log, log);
    log = up_to_null(log);
    const std::string reason = nvvm().describe(result) + (log.empty() ? "" : ": " + log);
    if (result == kInvalidIr || result == kCompilationFailed) {
      throw CompileError("libNVVM could not compile the code. " + reason);
    }
    // The architecture is the only option that some releases lack.
    if (result == kInvalidOption)
      throw UnknownArch("The CUDA toolkit is too old for this `arch`. " + reason);
    throw DeviceError("libNVVM failed. " + reason);
  }

  std::string output() const {
    std::string text;
    check(read(nvvm().result_size, nvvm().result, text));
    return text;
  }

 private:
  Result read(decltype(Nvvm::log_size) get_size, decltype(Nvvm::log) get, std::string& text) const {
    std::size_t size = 0;
    if (const Result result = get_size(handle_, &size)) return result;
    text.assign(size, '\0');
    return get(handle_, text.data());
  }

  Handle handle_ = nullptr;
};

// libNVVM takes an intrinsic that it does not know for an external function, and reports success.
void refuse_unknown_intrinsics(const std::string& ptx) {
  const std::size_t start = ptx.find(" llvm.");
  if (start == std::string::npos) return;
  const std::size_t end = ptx.find_first_of("(,; \n", start + 1);
  throw CompileError("libNVVM does not know `" + ptx.substr(start + 1, end - start - 1) + "`.");
}

std::string compile(const std::string& text, const Arch& arch, bool contract, bool for_linking) {
  const std::string target = "-arch=compute_" + std::to_string(arch.number);
  const char* options[] = {target.c_str(), contract ? "-fma=1" : "-fma=0",
                           "-ftz=0",       "-prec-div=1",
                           "-prec-sqrt=1", "-gen-lto"};
  const int count = static_cast<int>(std::size(options)) - (for_linking ? 0 : 1);
  const NvvmProgram program;
  program.check(nvvm().add(program.handle(), text.data(), text.size(), "module"));
  // The compiler crashes on some code that the verifier refuses.
  program.check(nvvm().verify(program.handle(), count, options));
  if (text.find("@__nv_") != std::string::npos) {
    const std::string& bitcode = libdevice_bitcode();
    program.check(nvvm().add_lazily(program.handle(), bitcode.data(), bitcode.size(), "libdevice"));
  }
  program.check(nvvm().compile(program.handle(), count, options));
  return program.output();
}

std::string compile_isolated(const std::string& text, const Arch& arch, bool contract,
                             bool for_linking) {
  nvvm();  // Opened once, rather than in every child.
  const codegen::Reply reply = codegen::run_isolated([&]() -> codegen::Reply {
    try {
      return {compile(text, arch, contract, for_linking)};
    } catch (const UnknownArch& error) {
      return {"", error.what()};
    }
  });
  if (reply.size() > 1) throw UnknownArch(reply[1]);
  return reply[0];
}

}  // namespace

std::string libnvvm_version() {
  int major = 0;
  int minor = 0;
  nvvm().version(&major, &minor);
  return spell_version(major, minor);
}

std::string compile_with_libnvvm(const std::string& text, const Arch& arch, bool contract) {
  const std::string ptx = up_to_null(compile_isolated(text, arch, contract, false));
  refuse_unknown_intrinsics(ptx);
  return ptx;
}

std::string compile_for_linking(const std::string& text, const Arch& arch, bool contract) {
  return compile_isolated(text, arch, contract, true);
}

}  // namespace gk::nvidia
