// Whether cuBLAS serves. Gpu::multiply() is what calls it.
#pragma once

#include <string>

namespace gk::nvidia {

// Throws a DeviceError if the library cannot be opened, or did not start when it was last needed.
std::string cublas_version();

}  // namespace gk::nvidia
