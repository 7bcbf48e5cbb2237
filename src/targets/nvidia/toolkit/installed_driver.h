// What can be learnt of NVIDIA's driver without starting it, which is slow and bars forked
// processes from the GPU.
#pragma once

#include <string>

namespace gk::nvidia {

inline constexpr const char* kUsualDriver = "libcuda.so.1";

// That, unless `GPUKERNEL_CUDA_DRIVER` names another.
std::string driver_file();

bool has_driver();

// The latest major release of CUDA whose code it runs; 0 if that is not known.
int driver_release();

}  // namespace gk::nvidia
