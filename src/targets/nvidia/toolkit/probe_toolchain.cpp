// Tries the driver and each part of the toolkit, and says what came of it.
#include <llvm/Config/llvm-config.h>

#include "targets/nvidia/nvidia.h"
#include "targets/nvidia/nvvm/libnvvm.h"
#include "targets/nvidia/runtime/driver.h"
#include "targets/nvidia/toolkit/jitlink.h"
#include "targets/nvidia/toolkit/nvrtc.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {
namespace {

Component survey_driver() {
  Component found{"driver", "", "", ""};
  try {
    found.version = driver_version();
    found.path = driver_path();
  } catch (const std::runtime_error& error) {
    found.problem = error.what();
  }
  if (devices().empty()) found.problem = why_no_devices();
  return found;
}

Component survey(Part part, std::string (*version)() = nullptr) {
  Component found{title_of(part), "", "", ""};
  try {
    found.path = path_of(part);
    if (version) found.version = version();
  } catch (const std::runtime_error& error) {
    found.problem = error.what();
  }
  return found;
}

}  // namespace

std::vector<Component> survey_toolchain() {
  return {{"LLVM", LLVM_VERSION_STRING, "", ""},
          survey_driver(),
          survey(Part::Libdevice),
          survey(Part::Libnvvm, libnvvm_version),
          survey(Part::Nvrtc, nvrtc_version),
          survey(Part::Jitlink, jitlink_version),
          survey(Part::Headers)};
}

}  // namespace gk::nvidia
