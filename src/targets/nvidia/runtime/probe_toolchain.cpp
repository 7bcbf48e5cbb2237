// Tries the driver and each component of the toolkit, for `gpuToolchain()`.
#include "targets/nvidia/nvvm/libnvvm.h"
#include "targets/nvidia/runtime/cublas.h"
#include "targets/nvidia/runtime/gpu.h"
#include "targets/nvidia/runtime/platform.h"
#include "targets/nvidia/toolkit/jitlink.h"
#include "targets/nvidia/toolkit/nvrtc.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

using runtime::Component;

Component probe_driver() {
  Component found{"driver", "", "", ""};
  try {
    found.version = driver_version();
    found.path = driver_path();
  } catch (const std::runtime_error& error) {
    found.problem = error.what();
  }
  if (enumerate_devices().devices.empty()) found.problem = enumerate_devices().why_none;
  return found;
}

Component probe(ToolkitFile part, std::string (*version)() = nullptr) {
  Component found{title_of(part), "", "", ""};
  try {
    found.path = path_of(part);
    if (version) found.problem = mismatch_with_driver();
    if (version && found.problem.empty()) found.version = version();
  } catch (const std::runtime_error& error) {
    found.problem = error.what();
  }
  return found;
}

}  // namespace

std::vector<Component> probe_toolchain() {
  return {probe_driver(),
          probe(ToolkitFile::Libdevice),
          probe(ToolkitFile::Libnvvm, libnvvm_version),
          probe(ToolkitFile::Nvrtc, nvrtc_version),
          probe(ToolkitFile::Jitlink, jitlink_version),
          probe(ToolkitFile::Headers),
          probe(ToolkitFile::Cublas, cublas_version)};
}

}  // namespace gk::nvidia
