// CUDA C++ programs, as R/cuda.R keeps them.
#pragma once

#include "glue.h"

namespace gk {

ir::CudaSource read_cuda_source(SEXP source);

}  // namespace gk
