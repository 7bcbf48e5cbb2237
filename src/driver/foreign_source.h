// Foreign code, which was not compiled from R: CUDA C++, and the PTX and CUBINs that users load.
#pragma once

#include "driver/r_bridge.h"
#include "runtime/toolchain.h"

namespace gk {

inline bool is_foreign_kernel(SEXP kernel) { return Rf_inherits(kernel, "gpukernel_cuda"); }

// A program as R/cuda.R keeps it.
ir::CudaSource read_cuda_source(SEXP source);

runtime::CompiledSource compile_foreign_source(SEXP source,
                                               const std::vector<std::string>& name_expressions,
                                               const std::string& arch,
                                               runtime::SourceOutput output);

// For a foreign kernel whose definition has no function, because its signature could not be read.
[[noreturn]] void refuse_unknown_parameters(SEXP definition);

}  // namespace gk
