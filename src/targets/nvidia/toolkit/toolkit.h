// Where the parts of the CUDA toolkit are. `CUDA_HOME`, when set, is the only place looked at.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gk::nvidia {

enum class ToolkitFile : std::uint8_t { Libdevice, Libnvvm, Nvrtc, Jitlink, Headers, Cublas };

const char* title_of(ToolkitFile part);

// Throws a DeviceError that says what to install.
std::string path_of(ToolkitFile part);

// For the keys of machine code. It changes when the part is found, lost or replaced.
std::string stamp_of(ToolkitFile part);

// Whether libdevice was found, without which a GPU cannot run elementary functions.
bool has_toolkit();

// Why the driver cannot run what the toolkit's compilers make, and what to do. Empty if it can.
std::string mismatch_with_driver();

const std::string& libdevice_bitcode();

// NVRTC opens these by name, which fails where the toolkit is not on the loader's path.
std::vector<std::string> nvrtc_companions();

// Those of the toolkit's own headers, and of CUB and libcu++. Empty if there are none.
std::vector<std::string> include_folders();

}  // namespace gk::nvidia
