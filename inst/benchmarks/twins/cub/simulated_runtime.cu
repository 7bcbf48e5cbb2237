// As much of CUDA's runtime as the twins call, made from the driver's interface alone. NVIDIA's own
// runtime needs parts of the driver that the simulator lacks. The functions whose names start with
// __cuda are those that nvcc's host code calls (see crt/host_runtime.h).
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace {

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared;
  CUstream stream;
};

struct Runtime {
  const char* ptx = nullptr;
  CUmodule module = nullptr;
  CUcontext context = nullptr;
  std::map<const void*, std::string> kernel_names;  // By the address of the host's stub.
  std::vector<Configuration> configurations;
  cudaError_t last_error = cudaSuccess;
};

// Kernels are registered before this file's globals would be made.
Runtime& runtime() {
  static Runtime& only = *new Runtime;
  return only;
}

// Runs `call` in the first device's primary context. The driver's codes are the runtime's too.
template <class Call>
cudaError_t in_context(Call call) {
  Runtime& r = runtime();
  CUresult status = CUDA_SUCCESS;
  if (r.context == nullptr) status = cuInit(0);
  if (r.context == nullptr && !status) status = cuDevicePrimaryCtxRetain(&r.context, 0);
  if (!status) status = cuCtxPushCurrent(r.context);
  if (!status) {
    status = call();
    CUcontext popped = nullptr;
    cuCtxPopCurrent(&popped);
  }
  if (status) r.last_error = static_cast<cudaError_t>(status);
  return static_cast<cudaError_t>(status);
}

CUresult load_module() {
  char log[1024] = "";
  CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  const CUresult status = cuModuleLoadDataEx(&runtime().module, runtime().ptx, 2, names, values);
  if (status) std::fprintf(stderr, "twin: %s\n", log);
  return status;
}

template <class Call>
cudaError_t with_kernel(const void* stub, Call call) {
  return in_context([&] {
    Runtime& r = runtime();
    CUfunction kernel = nullptr;
    CUresult status = r.module == nullptr ? load_module() : CUDA_SUCCESS;
    if (!status) status = cuModuleGetFunction(&kernel, r.module, r.kernel_names[stub].c_str());
    return status ? status : call(kernel);
  });
}

CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace

extern "C" {

// The fat binary must hold one module, as PTX that is not compressed.
void** __cudaRegisterFatBinary(void* wrapper) {
  const char* binary = static_cast<const char**>(wrapper)[1];
  const auto bytes = reinterpret_cast<const uint64_t*>(binary)[1];
  runtime().ptx = static_cast<const char*>(memmem(binary, bytes, ".version", 8));
  return reinterpret_cast<void**>(&runtime().module);
}

void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int) {}

void __cudaRegisterFunction(void**, const char* stub, char*, const char* name, int, uint3*, uint3*,
                            dim3*, dim3*, int*) {
  runtime().kernel_names[stub] = name;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream stream) {
  runtime().configurations.push_back({grid, block, shared, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void* stream) {
  const Configuration last = runtime().configurations.back();
  runtime().configurations.pop_back();
  *grid = last.grid;
  *block = last.block;
  *shared = last.shared;
  *static_cast<CUstream*>(stream) = last.stream;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t shared, CUstream stream) {
  return with_kernel(stub, [&](CUfunction kernel) {
    return cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,
                          arguments, nullptr);
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* stub,
                                void** arguments) {
  return cudaLaunchKernel(stub, launch->gridDim, launch->blockDim, arguments,
                          launch->dynamicSmemBytes, launch->stream);
}

// From CUDA 13 on, a launch goes through a handle, for which the stub's address serves.
cudaError_t __cudaGetKernel(const void** handle, const void* stub) {
  *handle = stub;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                               size_t shared, CUstream stream) {
  return cudaLaunchKernel(handle, grid, block, arguments, shared, stream);
}

// CUB asks only for the version, by which it chooses its tuning.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub) {
  *attributes = {};
  return with_kernel(stub, [&](CUfunction kernel) {
    return cuFuncGetAttribute(&attributes->ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub,
                                                                   int threads, size_t shared,
                                                                   unsigned) {
  return with_kernel(stub, [&](CUfunction kernel) {
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return in_context([&] {
    return cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device);
  });
}

cudaError_t cudaPeekAtLastError() { return runtime().last_error; }

cudaError_t cudaGetLastError() {
  const cudaError_t error = runtime().last_error;
  runtime().last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorString(cudaError_t error) {
  const char* text = "unknown error";
  cuGetErrorString(static_cast<CUresult>(error), &text);
  return text;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return in_context([&] { return cuMemAlloc(reinterpret_cast<CUdeviceptr*>(memory), bytes); });
}

cudaError_t cudaFree(void* memory) {
  return in_context([&] { return cuMemFree(address(memory)); });
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  return in_context([&] { return cuMemAllocHost(memory, bytes); });
}

cudaError_t cudaFreeHost(void* memory) {
  return in_context([&] { return cuMemFreeHost(memory); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            CUstream stream) {
  return in_context([&] {
    if (kind == cudaMemcpyHostToDevice) return cuMemcpyHtoDAsync(address(to), from, bytes, stream);
    if (kind == cudaMemcpyDeviceToHost) return cuMemcpyDtoHAsync(to, address(from), bytes, stream);
    return cuMemcpyDtoDAsync(address(to), address(from), bytes, stream);
  });
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, CUstream stream) {
  return in_context([&] { return cuMemsetD8Async(address(memory), value, bytes, stream); });
}

cudaError_t cudaStreamSynchronize(CUstream stream) {
  return in_context([&] { return cuStreamSynchronize(stream); });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpyAsync(to, from, bytes, kind, nullptr);
  return status ? status : cudaStreamSynchronize(nullptr);
}

}  // extern "C"
