// The driver's result codes, and the exception that carries one to the API boundary.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

namespace ptxsim {

// Constant, value, name in cuda.h, description.
#define PTXSIM_RESULTS(X)                                                                         \
  X(kSuccess, 0, "CUDA_SUCCESS", "no error")                                                      \
  X(kInvalidValue, 1, "CUDA_ERROR_INVALID_VALUE", "invalid argument")                             \
  X(kOutOfMemory, 2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory")                                 \
  X(kNotInitialized, 3, "CUDA_ERROR_NOT_INITIALIZED", "initialization error")                     \
  X(kDeviceUnavailable, 46, "CUDA_ERROR_DEVICE_UNAVAILABLE",                                      \
    "CUDA-capable device(s) is/are busy or unavailable")                                          \
  X(kNoDevice, 100, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected")                 \
  X(kInvalidDevice, 101, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal")                   \
  X(kInvalidImage, 200, "CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid")             \
  X(kInvalidContext, 201, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context")                 \
  X(kNoBinaryForGpu, 209, "CUDA_ERROR_NO_BINARY_FOR_GPU",                                         \
    "no kernel image is available for execution on the device")                                   \
  X(kUnsupportedLimit, 215, "CUDA_ERROR_UNSUPPORTED_LIMIT",                                       \
    "limit is not supported on this architecture")                                                \
  X(kInvalidPtx, 218, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed")                   \
  X(kUnsupportedPtxVersion, 222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",                            \
    "the provided PTX was compiled with an unsupported toolchain.")                               \
  X(kInvalidHandle, 400, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle")                  \
  X(kIllegalState, 401, "CUDA_ERROR_ILLEGAL_STATE",                                               \
    "the operation cannot be performed in the present state")                                     \
  X(kNotFound, 500, "CUDA_ERROR_NOT_FOUND", "named symbol not found")                             \
  X(kNotReady, 600, "CUDA_ERROR_NOT_READY", "device not ready")                                   \
  X(kIllegalAddress, 700, "CUDA_ERROR_ILLEGAL_ADDRESS",                                           \
    "an illegal memory access was encountered")                                                   \
  X(kLaunchTimeout, 702, "CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out and was terminated")  \
  X(kContextIsDestroyed, 709, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "context is destroyed")          \
  X(kAlreadyRegistered, 712, "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",                         \
    "the memory is already mapped")                                                               \
  X(kNotRegistered, 713, "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", "the memory is not registered") \
  X(kHardwareStackError, 714, "CUDA_ERROR_HARDWARE_STACK_ERROR", "hardware stack error")          \
  X(kIllegalInstruction, 715, "CUDA_ERROR_ILLEGAL_INSTRUCTION",                                   \
    "an illegal instruction was encountered")                                                     \
  X(kMisalignedAddress, 716, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address")               \
  X(kInvalidAddressSpace, 717, "CUDA_ERROR_INVALID_ADDRESS_SPACE",                                \
    "operation not supported on global/shared address space")                                     \
  X(kInvalidPc, 718, "CUDA_ERROR_INVALID_PC", "invalid program counter")                          \
  X(kLaunchFailed, 719, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure")                 \
  X(kCooperativeLaunchTooLarge, 720, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",                   \
    "too many blocks in cooperative launch")                                                      \
  X(kCaptureUnsupported, 900, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",                            \
    "operation not permitted when stream is capturing")                                           \
  X(kCaptureInvalidated, 901, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",                            \
    "operation failed due to a previous error during capture")                                    \
  X(kCaptureImplicit, 906, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT",                                  \
    "the legacy stream would depend on a capturing stream")                                       \
  X(kGraphUpdateFailure, 910, "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE",                             \
    "the graph update was not performed")                                                         \
  X(kUnknown, 999, "CUDA_ERROR_UNKNOWN", "unknown error")

enum Result : int {
#define PTXSIM_ENUMERATOR(constant, value, name, description) constant = value,
  PTXSIM_RESULTS(PTXSIM_ENUMERATOR)
#undef PTXSIM_ENUMERATOR
};

struct Error {
  Result result;
  std::string message = {};
};

[[noreturn]] inline void reject_ptx(int line, const std::string& why) {
  throw Error{kInvalidPtx, "line " + std::to_string(line) + ": " + why};
}

inline std::string hex(uint64_t value) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%llx", static_cast<unsigned long long>(value));
  return text;
}

}  // namespace ptxsim
