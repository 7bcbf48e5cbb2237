// NVIDIA's GPUs as a target.
#pragma once

#include "runtime/platform.h"

namespace gk::nvidia {

runtime::Platform& platform();

// Tries the driver and each component of the toolkit.
std::vector<runtime::Component> probe_toolchain();

}  // namespace gk::nvidia
