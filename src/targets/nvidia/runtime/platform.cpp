// NVIDIA's devices and compilers behind the interfaces of src/runtime.
#include "targets/nvidia/runtime/platform.h"
#include "runtime/toolchain.h"
#include "targets/nvidia/codegen/data_layout.h"
#include "targets/nvidia/compiler.h"
#include "targets/nvidia/runtime/gpu.h"
#include "targets/nvidia/toolkit/installed_driver.h"
#include "targets/nvidia/toolkit/jitlink.h"
#include "targets/nvidia/toolkit/nvrtc.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

class CudaToolchain final : public runtime::Toolchain {
 public:
  std::string oldest_arch() const override { return nvidia::oldest_arch().name(); }
  void check_data_layout(const std::string& layout) override { nvidia::check_data_layout(layout); }

  std::string llvm_text(const ModuleSource& module) override { return nvidia::llvm_text(module); }
  std::string assembly(const ModuleSource& module, const std::string& arch,
                       runtime::Backend backend) override {
    return generate_ptx(module, arch, backend);
  }
  std::string lto_ir(const ModuleSource& module, const std::string& arch) override {
    return generate_lto_ir(module, arch);
  }

  std::string assembly_from_llvm(const std::string& text, const std::string& arch,
                                 runtime::Backend backend) override {
    return generate_ptx(text, arch, backend);
  }
  std::string to_vendor_dialect(const std::string& text) override { return to_nvvm_dialect(text); }
  std::string assemble(const std::string& ptx, const std::string& arch) override {
    return nvidia::assemble(ptx, arch);
  }

  runtime::CompiledSource compile_source(const ir::CudaSource& source,
                                         const std::vector<std::string>& name_expressions,
                                         const std::string& arch,
                                         runtime::SourceOutput output) override {
    return compile_cuda(source, name_expressions, arch, output);
  }
  std::vector<int> source_archs() override { return nvrtc_archs(); }
  std::string source_compiler_version() override { return nvrtc_version(); }
};

class CudaPlatform final : public runtime::Platform {
 public:
  Naming naming() const override { return {"cuda", /*is_numbered=*/true}; }
  const std::vector<runtime::Device*>& devices() override { return enumerate_devices().devices; }
  std::string why_no_devices() override { return enumerate_devices().why_none; }

  runtime::Device* preferred_device() override {
    return prospect().info != nullptr && !devices().empty() ? devices().front() : nullptr;
  }
  runtime::Prospect prospect() override {
    // Once the toolkit has been seen, a change of `CUDA_HOME` does not move the default device.
    has_seen_toolkit_ = has_seen_toolkit_ || (has_driver() && has_toolkit());
    if (!has_seen_toolkit_ || is_forked()) return {};
    if (!has_enumerated_devices()) return {&presumed_gpu()};
    if (devices().empty()) return {};
    return {&devices().front()->info(), devices().front()};
  }

  std::vector<runtime::Component> probe_components() override { return probe_toolchain(); }
  runtime::Toolchain* toolchain() override { return &toolchain_; }

 private:
  CudaToolchain toolchain_;
  bool has_seen_toolkit_ = false;
};

}  // namespace

runtime::Platform& platform() {
  static CudaPlatform cuda;
  return cuda;
}

}  // namespace gk::nvidia
