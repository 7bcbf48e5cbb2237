#include "targets/nvidia/toolkit/nvrtc.h"

#include <cstddef>
#include <utility>

#include "codegen/isolate.h"
#include "targets/nvidia/toolkit/shared_library.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

using Result = int;
using Handle = struct OpaqueProgram*;
using Strings = const char* const*;

constexpr Result kSuccess = 0;
constexpr Result kInvalidInput = 3;
constexpr Result kInvalidOption = 5;
constexpr Result kCompilationFailed = 6;
constexpr Result kInvalidNameExpression = 10;

SharedLibrary open_nvrtc() {
  for (const std::string& path : nvrtc_companions()) dlopen(path.c_str(), RTLD_LAZY);
  return {"NVRTC", path_of(ToolkitFile::Nvrtc)};
}

struct Nvrtc {
  SharedLibrary library = open_nvrtc();
  const char* (*describe)(Result) = library.find("nvrtcGetErrorString");
  Result (*version)(int*, int*) = library.find("nvrtcVersion");
  Result (*arch_count)(int*) = library.find("nvrtcGetNumSupportedArchs");
  Result (*archs)(int*) = library.find("nvrtcGetSupportedArchs");
  Result (*create)(Handle*, const char*, const char*, int, Strings,
                   Strings) = library.find("nvrtcCreateProgram");
  Result (*destroy)(Handle*) = library.find("nvrtcDestroyProgram");
  Result (*add_name)(Handle, const char*) = library.find("nvrtcAddNameExpression");
  Result (*compile)(Handle, int, Strings) = library.find("nvrtcCompileProgram");
  Result (*lowered_name)(Handle, const char*, const char**) = library.find("nvrtcGetLoweredName");
  Result (*log_size)(Handle, std::size_t*) = library.find("nvrtcGetProgramLogSize");
  Result (*log)(Handle, char*) = library.find("nvrtcGetProgramLog");
  Result (*ptx_size)(Handle, std::size_t*) = library.find("nvrtcGetPTXSize");
  Result (*ptx)(Handle, char*) = library.find("nvrtcGetPTX");
  Result (*cubin_size)(Handle, std::size_t*) = library.find("nvrtcGetCUBINSize");
  Result (*cubin)(Handle, char*) = library.find("nvrtcGetCUBIN");
  Result (*lto_ir_size)(Handle, std::size_t*) = library.find("nvrtcGetLTOIRSize");
  Result (*lto_ir)(Handle, char*) = library.find("nvrtcGetLTOIR");
  Result (*optix_ir_size)(Handle, std::size_t*) = library.find("nvrtcGetOptiXIRSize");
  Result (*optix_ir)(Handle, char*) = library.find("nvrtcGetOptiXIR");
};

const Nvrtc& nvrtc() {
  static const Nvrtc functions;
  return functions;
}

void check(Result result, const std::string& action, const std::string& log = "") {
  if (result == kSuccess) return;
  const std::string name = nvrtc().describe(result);
  throw runtime::SourceError(
      "NVRTC could not " + action + " (" + name + ")." +
          (log.empty() ? "" : "\n" + log.substr(0, log.find_last_not_of('\n') + 1)),
      name, log,
      result == kInvalidInput || result == kInvalidOption || result == kCompilationFailed ||
          result == kInvalidNameExpression);
}

std::pair<int, int> release() {
  std::pair<int, int> found;
  check(nvrtc().version(&found.first, &found.second), "tell its version");
  return found;
}

class NvrtcProgram {
 public:
  explicit NvrtcProgram(const ir::CudaSource& source) : action_("compile " + source.name) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : source.headers) {
      names.push_back(name.c_str());
      texts.push_back(text.c_str());
    }
    check(nvrtc().create(&handle_, source.code.c_str(), source.name.c_str(),
                         static_cast<int>(names.size()), texts.data(), names.data()),
          action_);
  }
  NvrtcProgram(const NvrtcProgram&) = delete;
  NvrtcProgram& operator=(const NvrtcProgram&) = delete;
  ~NvrtcProgram() { nvrtc().destroy(&handle_); }

  // Gives the log.
  std::string compile(const std::vector<std::string>& name_expressions,
                      const std::vector<std::string>& options) {
    for (const std::string& name : name_expressions)
      check(nvrtc().add_name(handle_, name.c_str()), action_);
    const Result result =
        nvrtc().compile(handle_, static_cast<int>(options.size()), c_strings(options).data());
    std::string log = up_to_null(read(nvrtc().log_size, nvrtc().log));
    check(result, action_, log);
    return log;
  }

  std::string code(runtime::SourceOutput output) const {
    switch (output) {
      case runtime::SourceOutput::MachineCode:
        return read(nvrtc().cubin_size, nvrtc().cubin);
      case runtime::SourceOutput::LtoIr:
        return read(nvrtc().lto_ir_size, nvrtc().lto_ir);
      case runtime::SourceOutput::RayTracingIr:
        return read(nvrtc().optix_ir_size, nvrtc().optix_ir);
      default:
        return up_to_null(read(nvrtc().ptx_size, nvrtc().ptx));
    }
  }

  std::string lowered_name(const std::string& expression) const {
    const char* name = nullptr;
    check(nvrtc().lowered_name(handle_, expression.c_str(), &name), "find `" + expression + "`");
    return name;
  }

 private:
  std::string read(decltype(Nvrtc::log_size) get_size, decltype(Nvrtc::log) get) const {
    std::size_t size = 0;
    check(get_size(handle_, &size), action_);
    std::string bytes(size, '\0');
    if (size > 0) check(get(handle_, bytes.data()), action_);
    return bytes;
  }

  std::string action_;
  Handle handle_ = nullptr;
};

std::vector<std::string> options_for(const ir::CudaSource& source, const std::string& arch,
                                     runtime::SourceOutput output) {
  std::vector<std::string> options = source.options;
  // For a real architecture NVRTC also assembles, which takes as long again.
  options.push_back("--gpu-architecture=" + (output == runtime::SourceOutput::MachineCode
                                                 ? arch
                                                 : "compute" + arch.substr(2)));
  if (output == runtime::SourceOutput::RelocatableAssembly ||
      output == runtime::SourceOutput::LtoIr)
    options.emplace_back("--relocatable-device-code=true");
  if (output == runtime::SourceOutput::LtoIr) options.emplace_back("-dlto");
  if (output == runtime::SourceOutput::RayTracingIr) options.emplace_back("--optix-ir");
  // The cache is the driver's, which each child would have to start again.
  if (release() >= std::pair(12, 9)) options.emplace_back("--no-cache");
  for (const std::string& folder : include_folders()) options.push_back("-I" + folder);
  return options;
}

}  // namespace

runtime::CompiledSource compile_cuda(const ir::CudaSource& source,
                                     const std::vector<std::string>& name_expressions,
                                     const std::string& arch, runtime::SourceOutput output) {
  nvrtc();  // Opened once, rather than in every child.
  const std::vector<std::string> options = options_for(source, arch, output);
  // The first string says which of the two follows: an error's fields, or the result's.
  const codegen::Reply reply = codegen::run_isolated([&]() -> codegen::Reply {
    try {
      NvrtcProgram program(source);
      codegen::Reply made = {"compiled", program.compile(name_expressions, options)};
      made.push_back(program.code(output));
      for (const std::string& expression : name_expressions)
        made.push_back(program.lowered_name(expression));
      return made;
    } catch (const runtime::SourceError& error) {
      return {error.is_in_code ? "refused" : "failed", error.what(), error.result, error.log};
    }
  });
  if (reply[0] != "compiled")
    throw runtime::SourceError(reply[1], reply[2], reply[3], reply[0] == "refused");
  return {reply[2], reply[1], {reply.begin() + 3, reply.end()}};
}

std::vector<int> nvrtc_archs() {
  int count = 0;
  check(nvrtc().arch_count(&count), "list its architectures");
  std::vector<int> archs(count);
  check(nvrtc().archs(archs.data()), "list its architectures");
  return archs;
}

std::string nvrtc_version() {
  const auto [major, minor] = release();
  return spell_version(major, minor);
}

}  // namespace gk::nvidia
