// The driver API apart from kernels, and its answers to misuse.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "harness.h"

namespace {

TEST(nothing_works_before_init_or_after_fork) {
  int count;
  EXPECT_RESULT(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&count));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuInit(1));
  OK(cuInit(0));
  const pid_t child = fork();
  if (child == 0) _exit(cuDeviceGetCount(&count));
  int status;
  EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == CUDA_ERROR_NOT_INITIALIZED);
}

TEST(error_names_match_cuda_h) {
#define NAMED(result) {result, #result}
  const std::pair<CUresult, std::string> results[] = {NAMED(CUDA_SUCCESS),
                                                      NAMED(CUDA_ERROR_INVALID_VALUE),
                                                      NAMED(CUDA_ERROR_OUT_OF_MEMORY),
                                                      NAMED(CUDA_ERROR_INVALID_CONTEXT),
                                                      NAMED(CUDA_ERROR_INVALID_PTX),
                                                      NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
                                                      NAMED(CUDA_ERROR_INVALID_ADDRESS_SPACE),
                                                      NAMED(CUDA_ERROR_INVALID_PC),
                                                      NAMED(CUDA_ERROR_UNKNOWN)};
  const char* text;
  for (const auto& [result, name] : results) {
    OK(cuGetErrorName(result, &text));
    EXPECT(text == name);
  }
  OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
  EXPECT(contains(text, "out of memory"));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuGetErrorName(static_cast<CUresult>(998), &text));
  EXPECT(text == nullptr);
}

TEST(there_are_two_devices_of_capability_9) {
  OK(cuInit(0));
  int value;
  OK(cuDriverGetVersion(&value));
  EXPECT(value == 13000);
  OK(cuDeviceGetCount(&value));
  EXPECT(value == 2);
  EXPECT_RESULT(CUDA_ERROR_INVALID_DEVICE, cuDeviceGet(&value, 2));
  char name[64];
  OK(cuDeviceGetName(name, sizeof name, 1));
  EXPECT(contains(name, "simulator"));
  const std::pair<CUdevice_attribute, int> attributes[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232448},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0}};
  for (const auto& [attribute, expected] : attributes) {
    OK(cuDeviceGetAttribute(&value, attribute, 0));
    EXPECT(value == expected);
  }
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE,
                cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(0), 0));
}

TEST(each_thread_has_a_stack_of_contexts) {
  const CUcontext second = use_device(1), first = use_device(0);
  std::thread([] { EXPECT_RESULT(CUDA_ERROR_INVALID_CONTEXT, cuCtxSynchronize()); }).join();
  CUcontext context;
  CUdevice device;
  OK(cuCtxPushCurrent(second));
  OK(cuCtxGetDevice(&device));
  OK(cuCtxPopCurrent(&context));
  EXPECT(device == 1 && context == second);
  OK(cuCtxGetCurrent(&context));
  EXPECT(context == first);
  OK(cuCtxSetCurrent(nullptr));
  CUdeviceptr address;
  EXPECT_RESULT(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&address, 8));
  EXPECT_RESULT(CUDA_ERROR_INVALID_CONTEXT, cuCtxPopCurrent(&context));
}

TEST(the_last_release_destroys_a_context) {
  use_device(0);
  const Buffer<int> x(4);
  OK(cuDevicePrimaryCtxRelease(0));
  EXPECT_RESULT(CUDA_ERROR_CONTEXT_IS_DESTROYED, cuCtxSynchronize());
  EXPECT_RESULT(CUDA_ERROR_INVALID_CONTEXT, cuDevicePrimaryCtxRelease(0));
  use_device(0);
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemFree(x.address()));
}

TEST(allocations_are_poisoned_and_counted) {
  use_device(0);
  CUdeviceptr address;
  size_t free, total, device_total;
  OK(cuMemAlloc(&address, 1000));
  OK(cuMemGetInfo(&free, &total));
  OK(cuDeviceTotalMem(&device_total, 0));
  EXPECT(total == device_total && total - free == 1000);
  unsigned last;
  OK(cuMemcpyDtoH(&last, address + 996, 4));
  EXPECT(last == 0xEDEDEDED);
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemFree(address + 8));
  OK(cuMemFree(address));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemFree(address));
  OK(cuMemGetInfo(&free, &total));
  EXPECT(free == total);
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(&address, 0));
  EXPECT_RESULT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&address, total + 1));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemFreeHost(&last));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemHostGetDevicePointer(&address, &last, 0));
}

TEST(copies_and_fills_stay_in_bounds) {
  use_device(0);
  const Buffer<int> x({1, 2, 3, 4}), y(4);
  OK(cuMemsetD32(y.address(), 7, 4));
  OK(cuMemsetD8(y.address() + 12, 0xFF, 4));
  OK(cuMemcpyDtoD(y.address(), x.address() + 8, 8));
  EXPECT(y.read() == std::vector<int>{3, 4, 7, -1});
  int host[5] = {};
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoD(x.address(), host, sizeof host));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemcpyDtoH(host, 0, 4));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(x.address() + 2, 0, 1));
  EXPECT_RESULT(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(x.address(), 0, 5));
  OK(cuMemcpyDtoH(nullptr, 0, 0));
}

TEST(streams_and_events_check_their_handles) {
  use_device(0);
  CUstream stream;
  CUevent start, end;
  float milliseconds;
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  OK(cuEventCreate(&start, 0));
  OK(cuEventCreate(&end, 0));
  OK(cuEventRecord(start, stream));
  EXPECT_RESULT(CUDA_ERROR_INVALID_HANDLE, cuEventElapsedTime(&milliseconds, start, end));
  const Buffer<int> x(1);
  const int value = 9;
  OK(cuMemcpyHtoDAsync(x.address(), &value, 4, stream));
  usleep(2000);
  OK(cuEventRecord(end, stream));
  OK(cuStreamWaitEvent(nullptr, end, 0));
  EXPECT_RESULT(CUDA_ERROR_NOT_READY, cuEventElapsedTime(&milliseconds, start, end));
  OK(cuEventSynchronize(end));
  OK(cuEventElapsedTime(&milliseconds, start, end));
  EXPECT(milliseconds >= 2 && x.read()[0] == 9);
  OK(cuStreamDestroy(stream));
  OK(cuEventDestroy(end));
  EXPECT_RESULT(CUDA_ERROR_INVALID_HANDLE, cuStreamQuery(stream));
  EXPECT_RESULT(CUDA_ERROR_INVALID_HANDLE, cuMemcpyHtoDAsync(x.address(), &value, 4, stream));
  EXPECT_RESULT(CUDA_ERROR_INVALID_HANDLE, cuEventQuery(end));
}

void expect_refusal(const std::string& image, CUresult result, const std::string& reason) {
  char log[200] = "";
  CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER};
  void* values[] = {reinterpret_cast<void*>(sizeof log), log};
  CUmodule module;
  EXPECT_RESULT(result, cuModuleLoadDataEx(&module, image.c_str(), 2, names, values));
  if (!contains(log, reason)) fail("the log lacks \"" + reason + "\": " + log);
}

TEST(only_ptx_for_this_device_loads) {
  use_device(0);
  expect_refusal("\177ELF", CUDA_ERROR_NO_BINARY_FOR_GPU, "CUBIN");
  expect_refusal("hello", CUDA_ERROR_INVALID_IMAGE, "not PTX");
  expect_refusal(".version 9.9\n.target sm_90", CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "newer");
  expect_refusal(".version 9.0\n.target sm_120", CUDA_ERROR_INVALID_PTX, "sm_120");
}

TEST(bad_ptx_fails_the_load_with_a_log) {
  use_device(0);
  const std::pair<const char*, const char*> bodies[] = {
      {"frob.b32 %r0, %r1;", "line 5: unknown opcode in 'frob.b32'"},
      {"add.frob.s32 %r0, %r1, 1;", "unsupported modifier .frob"},
      {"add.s32 %r2, %r1, 1;", "unknown register '%r2'"},
      {"add.s64 %r0, %r1, 1;", "wrong type"},
      {"add.s32 %r0, %r1;", "too few operands"},
      {"neg.s32 %r0, %r1, 1;", "too many operands"},
      {"div.f32 %r0, %r1, %r1;", "missing rounding"},
      {"bra nowhere;", "unknown label"},
      {"call absent;", "unresolved name 'absent'"},
      {".shared .b8 big[49153]; mov.u32 %r0, big;", "static shared memory"},
      {"{ ret;", "end of file"}};
  for (const auto& [body, reason] : bodies)
    expect_refusal(std::string(".version 7.8\n.target sm_90\n.address_size 64\n"
                               ".global .b8 g[8]; .entry k() { .reg .b32 %r<2>;\n") +
                       body + "}",
                   CUDA_ERROR_INVALID_PTX, reason);
  size_t free, total;
  OK(cuMemGetInfo(&free, &total));
  EXPECT(free == total);
}

}  // namespace
