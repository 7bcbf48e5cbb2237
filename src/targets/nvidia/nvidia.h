// NVIDIA's code and devices. This is the folder's public face, and shows nothing of LLVM or CUDA.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.h"
#include "runtime/device.h"

namespace gk::nvidia {

struct ModuleSource {
  std::string id;
  std::string data_layout;
  std::vector<const ir::Function*> functions;
};

// Throws ArgumentError unless code can be made under this layout.
void check_data_layout(const std::string& layout);

// The module's LLVM IR, tidied but not linked with libdevice. Needs no toolkit.
std::string llvm_text(const ModuleSource& module);

// PTX for `arch` ("sm_75" to "sm_120"), from a module or from LLVM IR text in either dialect.
std::string generate_ptx(const ModuleSource& module, const std::string& arch,
                         runtime::Backend backend);
std::string generate_ptx(const std::string& llvm_text, const std::string& arch,
                         runtime::Backend backend);

// What nvJitLink can inline into other code, and other code into.
std::string generate_lto_ir(const ModuleSource& module, const std::string& arch);

// LLVM IR text in the dialect that libNVVM reads. Its own output, and PTX, pass through unchanged.
std::string to_nvvm_dialect(const std::string& code);

// Whether libdevice was found, without which a GPU cannot run elementary functions.
bool has_toolkit();

// The driver, or a part of the toolkit. One that cannot be used has a problem, with advice.
struct Component {
  std::string name;
  std::string version;
  std::string path;
  std::string problem;
};
std::vector<Component> survey_toolchain();

// Starts the driver on first use. Empty, never an error, where there is no driver or no GPU.
const std::vector<runtime::Device*>& devices();

// Whether this process was forked after the driver had started, and so cannot use devices().
bool is_forked();

// Why devices() is empty, and what to do about it.
std::string why_no_devices();

}  // namespace gk::nvidia
