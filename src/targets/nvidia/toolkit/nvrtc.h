// CUDA C++ through NVIDIA's run-time compiler.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "ir/ir.h"

namespace gk::nvidia {

struct NvrtcError : std::runtime_error {
  NvrtcError(const std::string& message, std::string result, std::string log, bool is_in_code)
      : runtime_error(message),
        result(std::move(result)),
        log(std::move(log)),
        is_in_code(is_in_code) {}

  std::string result;  // NVRTC's own name for it, such as NVRTC_ERROR_COMPILATION.
  std::string log;
  bool is_in_code;  // Or in the options, rather than in NVRTC itself.
};

enum class CudaOutput : std::uint8_t { Ptx, RelocatablePtx, Cubin, LtoIr, OptixIr };

struct CompiledCuda {
  std::string code;
  std::string log;
  std::vector<std::string> lowered_names;  // One for each name expression.
};

// `arch` is such as "sm_90" or "sm_90a".
CompiledCuda compile_cuda(const ir::CudaSource& source,
                          const std::vector<std::string>& name_expressions, const std::string& arch,
                          CudaOutput output);

std::vector<int> nvrtc_archs();
std::string nvrtc_version();

}  // namespace gk::nvidia
