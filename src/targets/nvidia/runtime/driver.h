// The CUDA driver's entry points, and the rules for calling them.
#pragma once

#include <cstddef>
#include <string>

#include "ir/error.h"

namespace gk::nvidia {

namespace cuda {

using Result = int;
using Device = int;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Graph = struct OpaqueGraph*;
using GraphNode = struct OpaqueGraphNode*;
using GraphExec = struct OpaqueGraphExec*;

// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  Function function;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void** arguments;
  void** extra;
  void* library_kernel;  // These two serve only where there is no `function`.
  Context context;
};

enum class Attribute : int {
  MaxBlockThreads = 1,
  MaxBlockX = 2,
  MaxBlockY = 3,
  MaxBlockZ = 4,
  MaxGridX = 5,
  MaxGridY = 6,
  MaxGridZ = 7,
  ClockRate = 13,
  Processors = 16,
  HasWatchdog = 17,
  MemoryClockRate = 36,
  MemoryBusWidth = 37,
  ResidentThreads = 39,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  SingleToDoubleRatio = 87,
  HasCooperativeLaunch = 95,
  MaxSharedBytes = 97  // For a kernel that opts in.
};

enum class FunctionAttribute : int {
  MaxThreads = 0,
  StaticSharedBytes = 1,
  LocalBytes = 3,
  Registers = 4,
  MaxDynamicSharedBytes = 8
};

enum class Limit : int { StackSize = 0 };

enum class JitOption : int { ErrorLog = 5, ErrorLogSize = 6 };

inline constexpr Result kSuccess = 0;
inline constexpr Result kInvalidValue = 1;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kUnsupportedPtxVersion = 222;
inline constexpr unsigned kHostAllocDeviceMap = 2;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr unsigned kStreamNonBlocking = 1;

}  // namespace cuda

// Each row: our name, the symbol, and the parameters. Where a symbol has a version, the one
// without it is an older function with other parameters.
// clang-format off
#define GK_DRIVER_FUNCTIONS(X)                                                                    \
  X(init, cuInit, (unsigned))                                                                     \
  X(version, cuDriverGetVersion, (int*))                                                          \
  X(error_name, cuGetErrorName, (cuda::Result, const char**))                                     \
  X(error_string, cuGetErrorString, (cuda::Result, const char**))                                 \
  X(device_count, cuDeviceGetCount, (int*))                                                       \
  X(device, cuDeviceGet, (cuda::Device*, int))                                                    \
  X(device_name, cuDeviceGetName, (char*, int, cuda::Device))                                     \
  X(device_attribute, cuDeviceGetAttribute, (int*, cuda::Attribute, cuda::Device))                \
  X(device_memory, cuDeviceTotalMem_v2, (std::size_t*, cuda::Device))                             \
  X(retain_context, cuDevicePrimaryCtxRetain, (cuda::Context*, cuda::Device))                     \
  X(push_context, cuCtxPushCurrent_v2, (cuda::Context))                                           \
  X(pop_context, cuCtxPopCurrent_v2, (cuda::Context*))                                            \
  X(get_limit, cuCtxGetLimit, (std::size_t*, cuda::Limit))                                        \
  X(set_limit, cuCtxSetLimit, (cuda::Limit, std::size_t))                                         \
  X(allocate, cuMemAlloc_v2, (cuda::Address*, std::size_t))                                       \
  X(free, cuMemFree_v2, (cuda::Address))                                                          \
  X(allocate_host, cuMemHostAlloc, (void**, std::size_t, unsigned))                               \
  X(free_host, cuMemFreeHost, (void*))                                                            \
  X(map_host, cuMemHostGetDevicePointer_v2, (cuda::Address*, void*, unsigned))                    \
  X(copy_to_device, cuMemcpyHtoD_v2, (cuda::Address, const void*, std::size_t))                   \
  X(copy_to_host, cuMemcpyDtoH_v2, (void*, cuda::Address, std::size_t))                           \
  X(queue_copy_to_device, cuMemcpyHtoDAsync_v2,                                                   \
    (cuda::Address, const void*, std::size_t, cuda::Stream))                                      \
  X(queue_copy_to_host, cuMemcpyDtoHAsync_v2, (void*, cuda::Address, std::size_t, cuda::Stream))  \
  X(copy_within, cuMemcpyDtoD_v2, (cuda::Address, cuda::Address, std::size_t))                    \
  X(copy_between, cuMemcpyPeer,                                                                   \
    (cuda::Address, cuda::Context, cuda::Address, cuda::Context, std::size_t))                    \
  X(load_module, cuModuleLoadDataEx,                                                              \
    (cuda::Module*, const void*, unsigned, cuda::JitOption*, void**))                             \
  X(unload_module, cuModuleUnload, (cuda::Module))                                                \
  X(find_function, cuModuleGetFunction, (cuda::Function*, cuda::Module, const char*))             \
  X(find_variable, cuModuleGetGlobal_v2,                                                          \
    (cuda::Address*, std::size_t*, cuda::Module, const char*))                                    \
  X(function_attribute, cuFuncGetAttribute, (int*, cuda::FunctionAttribute, cuda::Function))      \
  X(set_function_attribute, cuFuncSetAttribute, (cuda::Function, cuda::FunctionAttribute, int))   \
  X(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor,                                 \
    (int*, cuda::Function, int, std::size_t))                                                     \
  X(best_block_size, cuOccupancyMaxPotentialBlockSize,                                            \
    (int*, int*, cuda::Function, std::size_t (*)(int), std::size_t, int))                         \
  X(create_stream, cuStreamCreate, (cuda::Stream*, unsigned))                                     \
  X(destroy_stream, cuStreamDestroy_v2, (cuda::Stream))                                           \
  X(wait_for_event, cuStreamWaitEvent, (cuda::Stream, cuda::Event, unsigned))                     \
  X(create_event, cuEventCreate, (cuda::Event*, unsigned))                                        \
  X(destroy_event, cuEventDestroy_v2, (cuda::Event))                                              \
  X(record_event, cuEventRecord, (cuda::Event, cuda::Stream))                                     \
  X(synchronize_event, cuEventSynchronize, (cuda::Event))                                         \
  X(elapsed, cuEventElapsedTime, (float*, cuda::Event, cuda::Event))                              \
  X(launch, cuLaunchKernel,                                                                       \
    (cuda::Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,        \
     cuda::Stream, void**, void**))                                                               \
  X(launch_resident, cuLaunchCooperativeKernel,                                                   \
    (cuda::Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,        \
     cuda::Stream, void**))                                                                       \
  X(create_graph, cuGraphCreate, (cuda::Graph*, unsigned))                                        \
  X(destroy_graph, cuGraphDestroy, (cuda::Graph))                                                 \
  X(add_kernel_node, cuGraphAddKernelNode_v2,                                                     \
    (cuda::GraphNode*, cuda::Graph, const cuda::GraphNode*, std::size_t,                          \
     const cuda::KernelNode*))                                                                    \
  X(instantiate_graph, cuGraphInstantiateWithFlags,                                               \
    (cuda::GraphExec*, cuda::Graph, unsigned long long))                                          \
  X(destroy_graph_exec, cuGraphExecDestroy, (cuda::GraphExec))                                    \
  X(update_kernel_node, cuGraphExecKernelNodeSetParams_v2,                                        \
    (cuda::GraphExec, cuda::GraphNode, const cuda::KernelNode*))                                  \
  X(launch_graph, cuGraphLaunch, (cuda::GraphExec, cuda::Stream))                                 \
  X(synchronize, cuStreamSynchronize, (cuda::Stream))
// clang-format on

struct Driver {
#define GK_POINTER(name, symbol, parameters) cuda::Result(*name) parameters;
  GK_DRIVER_FUNCTIONS(GK_POINTER)
#undef GK_POINTER
  // cuFuncGetParamInfo. It is null in drivers from before CUDA 12.4.
  cuda::Result (*parameter_info)(cuda::Function, std::size_t, std::size_t*, std::size_t*);
};

// Opens and starts the driver on first use. Throws DeviceError if it cannot, and in a process
// that was forked after the start.
const Driver& driver();

// Whether this process was forked after the driver had started, and so cannot use it.
bool is_forked();

// The newest CUDA that the driver supports, and the file that it is in.
std::string driver_version();
std::string driver_path();

int device_attribute(cuda::Device device, cuda::Attribute attribute);

// Work that is refused with this has not begun, and may be tried again.
struct OutOfMemory : DeviceError {
  using DeviceError::DeviceError;
};

// `action` completes "Could not ...". `log` is what the driver wrote about the failure.
[[noreturn]] void throw_driver_error(cuda::Result result, const std::string& action,
                                     const std::string& log = "");

inline void check(cuda::Result result, const char* action) {
  if (result != cuda::kSuccess) throw_driver_error(result, action);
}

// Makes a context current, and then puts back the one that another package may have been using.
class CurrentContext {
 public:
  explicit CurrentContext(cuda::Context context);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();
};

// For destructors: calls `release` with the context current. Where that cannot be, in a forked
// child or as the process ends, there is nothing left to release.
template <class Release>
void release_in(cuda::Context context, Release&& release) noexcept {
  try {
    const CurrentContext current(context);
    release();
  } catch (...) {  // NOLINT(bugprone-empty-catch): see above.
  }
}

}  // namespace gk::nvidia
