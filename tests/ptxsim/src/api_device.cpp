// Driver API: initialisation, errors, devices and contexts.
#include <unistd.h>

#include "driver.h"

namespace ptxsim {
namespace {

struct ResultText {
  Result result;
  const char* name;
  const char* description;
};

constexpr ResultText kResultTexts[] = {
#define PTXSIM_TEXT(constant, value, name, description) {constant, name, description},
    PTXSIM_RESULTS(PTXSIM_TEXT)
#undef PTXSIM_TEXT
};

Result result_text(int result, const char* ResultText::* field, const char** out) {
  if (!out) return kInvalidValue;
  *out = nullptr;
  for (const ResultText& text : kResultTexts)
    if (text.result == result) *out = text.*field;
  return *out ? kSuccess : kInvalidValue;
}

// By CUdevice_attribute. The rest describe features that are not simulated, and read as 0.
constexpr int kAttributeCount = 148;
constexpr std::pair<int, uint32_t> kAttributes[] = {
    {1, kMaxThreadsPerBlock},
    {2, kMaxBlock[0]},
    {3, kMaxBlock[1]},
    {4, kMaxBlock[2]},
    {5, kMaxGrid[0]},
    {6, kMaxGrid[1]},
    {7, kMaxGrid[2]},
    {8, kDefaultSharedBytes},
    {9, kConstantBytes},
    {10, kWarpSize},
    {11, 2147483647},                   // MAX_PITCH
    {12, kRegistersPerMultiprocessor},  // MAX_REGISTERS_PER_BLOCK
    {13, 1980000},                      // CLOCK_RATE
    {16, kMultiprocessors},
    {19, 1},         // CAN_MAP_HOST_MEMORY
    {36, 2619000},   // MEMORY_CLOCK_RATE
    {37, 5120},      // GLOBAL_MEMORY_BUS_WIDTH
    {38, 50 << 20},  // L2_CACHE_SIZE
    {39, kMaxThreadsPerMultiprocessor},
    {41, 1},  // UNIFIED_ADDRESSING
    {75, kArchitecture / 10},
    {76, kArchitecture % 10},
    {81, kSharedBytesPerMultiprocessor},
    {82, kRegistersPerMultiprocessor},
    {87, 2},  // SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
    {95, 1},  // COOPERATIVE_LAUNCH
    {97, kMaxSharedBytes},
    {106, kMaxBlocksPerMultiprocessor},
    {111, kReservedSharedBytes},
};

Context* checked(Context* context) {
  for (Context& known : driver().contexts)
    if (context == &known) return context;
  throw Error{kInvalidContext};
}

void destroy_resources(Context& context) {
  context.kernels.clear();
  context.modules.clear();
  context.streams.clear();
  context.events.clear();
  driver().memory.release_all(context.device);
}

}  // namespace

PTXSIM_API cuInit(unsigned flags) {
  return guarded([&] {
    check(flags == 0);
    if (driver().process == 0) driver().process = getpid();
    driver().check_initialized();
  });
}

PTXSIM_API cuDriverGetVersion(int* version) {
  return guarded([&] { put(version, kDriverVersion); });
}

PTXSIM_API cuGetErrorName(int result, const char** name) {
  return result_text(result, &ResultText::name, name);
}

PTXSIM_API cuGetErrorString(int result, const char** description) {
  return result_text(result, &ResultText::description, description);
}

PTXSIM_API cuDeviceGetCount(int* count) {
  return after_init([&] { put(count, kDeviceCount); });
}

PTXSIM_API cuDeviceGet(int* device, int ordinal) {
  return after_init([&] { put(device, driver().primary(ordinal).device); });
}

PTXSIM_API cuDeviceGetName(char* name, int length, int device) {
  return after_init([&] {
    check(name && length > 0);
    std::snprintf(name, length, "PTX simulator %d", driver().primary(device).device);
  });
}

PTXSIM_API cuDeviceGetAttribute(int* value, int attribute, int device) {
  return after_init([&] {
    driver().primary(device);
    check(attribute > 0 && attribute < kAttributeCount);
    put(value, 0);
    for (const auto& [number, known] : kAttributes)
      if (number == attribute) put(value, known);
  });
}

PTXSIM_API cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return after_init([&] {
    driver().primary(device);
    put(bytes, kMemoryBytes);
  });
}

PTXSIM_API cuDevicePrimaryCtxRetain(Context** context, int device) {
  return after_init([&] {
    put(context, &driver().primary(device));
    ++(*context)->retained;
  });
}

PTXSIM_API cuDevicePrimaryCtxRelease_v2(int device) {
  return after_init([&] {
    Context& context = driver().primary(device);
    check(context.retained > 0, kInvalidContext);
    if (--context.retained == 0) destroy_resources(context);
  });
}

PTXSIM_API cuDevicePrimaryCtxReset_v2(int device) {
  return after_init([&] { destroy_resources(driver().primary(device)); });
}

PTXSIM_API cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return after_init([&] {
    put(active, driver().primary(device).retained > 0);
    put(flags, 0);
  });
}

PTXSIM_API cuCtxSetCurrent(Context* context) {
  return after_init([&] {
    if (context) checked(context);
    if (!context_stack().empty()) context_stack().pop_back();
    if (context) context_stack().push_back(context);
  });
}

PTXSIM_API cuCtxGetCurrent(Context** context) {
  return after_init(
      [&] { put(context, context_stack().empty() ? nullptr : context_stack().back()); });
}

PTXSIM_API cuCtxPushCurrent_v2(Context* context) {
  return after_init([&] { context_stack().push_back(checked(context)); });
}

PTXSIM_API cuCtxPopCurrent_v2(Context** context) {
  return after_init([&] {
    check(!context_stack().empty(), kInvalidContext);
    if (context) *context = context_stack().back();
    context_stack().pop_back();
  });
}

PTXSIM_API cuCtxGetDevice(int* device) {
  return in_context([&](Context& context) { put(device, context.device); });
}

PTXSIM_API cuCtxSynchronize() {
  return in_context([](Context&) {});
}

}  // namespace ptxsim
