// Compiling ahead of time: code for a named architecture, which needs no device. "Assembly" is the
// text that a platform's driver loads, such as PTX.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace gk::runtime {

// Functions that have been through the passes.
struct ModuleSource {
  std::string id;
  std::string data_layout;
  std::vector<const ir::Function*> functions;
};

enum class SourceOutput : std::uint8_t {
  Assembly,
  RelocatableAssembly,
  MachineCode,
  LtoIr,
  RayTracingIr
};

struct CompiledSource {
  std::string code;
  std::string log;
  std::vector<std::string> lowered_names;  // The symbol for each name expression.
};

// A failure of the platform's C++ compiler.
struct SourceError : std::runtime_error {
  SourceError(const std::string& message, std::string result, std::string log, bool is_in_code)
      : runtime_error(message),
        result(std::move(result)),
        log(std::move(log)),
        is_in_code(is_in_code) {}

  std::string result;  // The compiler's own name for the failure.
  std::string log;
  bool is_in_code;  // The fault is in the user's code or options, and not in the compiler.
};

class Toolchain {
 public:
  virtual ~Toolchain() = default;

  // The architecture whose code runs on every supported device.
  virtual std::string oldest_arch() const = 0;
  // Throws ArgumentError unless code can be made under this layout.
  virtual void check_data_layout(const std::string& layout) = 0;

  // The module's LLVM IR, simplified but not linked with the platform's maths library.
  virtual std::string llvm_text(const ModuleSource& module) = 0;
  virtual std::string assembly(const ModuleSource& module, const std::string& arch,
                               Backend backend) = 0;
  // IR that the platform's linker can inline into other code, and other code into.
  virtual std::string lto_ir(const ModuleSource& module, const std::string& arch) = 0;

  virtual std::string assembly_from_llvm(const std::string& llvm_text, const std::string& arch,
                                         Backend backend) = 0;
  // LLVM IR in the dialect that the vendor's compiler reads. Text that is already in that dialect,
  // or is assembly, is returned as it is.
  virtual std::string to_vendor_dialect(const std::string& llvm_text) = 0;
  virtual std::string assemble(const std::string& assembly, const std::string& arch) = 0;

  // Compiles the platform's C++. Throws SourceError.
  virtual CompiledSource compile_source(const ir::CudaSource& source,
                                        const std::vector<std::string>& name_expressions,
                                        const std::string& arch, SourceOutput output) = 0;
  virtual std::vector<int> source_archs() = 0;
  virtual std::string source_compiler_version() = 0;
};

}  // namespace gk::runtime
