// A CUDA driver with one GPU that does nothing, so that a launch costs only what gpukernel adds.
#include <cstddef>
#include <cstdlib>
#include <fstream>

namespace {

template <class T>
int give(T* out, T value) {
  *out = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names.
extern "C" {

int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return give(bytes, std::size_t{1} << 32); }
int cuDevicePrimaryCtxRetain(void** context, int) {
  return give(context, static_cast<void*>(context));
}
int cuMemHostAlloc(void** memory, std::size_t bytes, unsigned) {
  return give(memory, std::calloc(bytes, 1));
}
int cuFuncGetAttribute(int* value, int, void*) { return give(value, 1024); }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  constexpr int kCapabilityMajor = 75;
  constexpr int kCapabilityMinor = 76;
  return give(value, attribute == kCapabilityMajor ? 9 : attribute == kCapabilityMinor ? 0 : 1024);
}

// Leaves the PTX in the file that the environment names, for those who want to see it.
int cuModuleLoadDataEx(void**, const char* ptx, unsigned, void*, void*) {
  if (const char* path = std::getenv("IDLE_DRIVER_MODULE")) std::ofstream(path) << ptx;
  return 0;
}

// The others succeed, and leave their results as they were.
#define IDLE(name) \
  int name() { return 0; }
// clang-format off
IDLE(cuInit) IDLE(cuDriverGetVersion) IDLE(cuGetErrorName) IDLE(cuGetErrorString) IDLE(cuDeviceGet)
IDLE(cuDeviceGetName) IDLE(cuCtxPushCurrent_v2) IDLE(cuCtxPopCurrent_v2) IDLE(cuMemAlloc_v2)
IDLE(cuMemFree_v2) IDLE(cuMemFreeHost) IDLE(cuMemHostGetDevicePointer_v2) IDLE(cuMemcpyHtoD_v2)
IDLE(cuMemcpyDtoH_v2) IDLE(cuMemcpyDtoD_v2) IDLE(cuMemcpyPeer)
IDLE(cuModuleUnload) IDLE(cuModuleGetFunction) IDLE(cuModuleGetGlobal_v2) IDLE(cuFuncSetAttribute)
IDLE(cuOccupancyMaxActiveBlocksPerMultiprocessor) IDLE(cuOccupancyMaxPotentialBlockSize)
IDLE(cuStreamCreate) IDLE(cuStreamDestroy_v2) IDLE(cuStreamWaitEvent) IDLE(cuStreamSynchronize)
IDLE(cuEventCreate) IDLE(cuEventDestroy_v2) IDLE(cuEventRecord) IDLE(cuEventSynchronize)
IDLE(cuEventElapsedTime) IDLE(cuLaunchKernel) IDLE(cuLaunchCooperativeKernel)
IDLE(cuCtxGetLimit) IDLE(cuCtxSetLimit) IDLE(cuMemcpyDtoHAsync_v2) IDLE(cuMemcpyHtoDAsync_v2)
IDLE(cuGraphCreate) IDLE(cuGraphDestroy) IDLE(cuGraphAddKernelNode_v2) IDLE(cuGraphLaunch)
IDLE(cuGraphInstantiateWithFlags) IDLE(cuGraphExecDestroy) IDLE(cuGraphExecKernelNodeSetParams_v2)
// clang-format on

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
