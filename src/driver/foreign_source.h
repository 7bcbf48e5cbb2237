// CUDA C++ programs, as R/cuda.R keeps them.
#pragma once

#include "driver/r_bridge.h"

namespace gk {

ir::CudaSource read_cuda_source(SEXP source);

}  // namespace gk
