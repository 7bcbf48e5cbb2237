// Where the parts of the CUDA toolkit are. `CUDA_HOME`, when set, is the only place looked at.
#pragma once

#include <string>

namespace gk::nvidia {

// These throw a DeviceError that says what to install.
std::string libnvvm_path();
const std::string& libdevice_bitcode();

}  // namespace gk::nvidia
