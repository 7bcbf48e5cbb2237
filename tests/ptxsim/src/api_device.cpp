// Driver API: initialisation, errors, devices and contexts.
#include <unistd.h>

#include <cstdlib>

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

// Read at each call, so that a device can come and go.
bool is_unavailable(std::string_view how) {
  const char* text = std::getenv("PTXSIM_UNAVAILABLE");
  return text && text == how;
}

// By CUdevice_attribute. The rest describe features that are not simulated, and read as 0.
uint64_t attribute_value(int attribute) {
  constexpr int kAttributeCount = 148, kExclusiveProcess = 3;
  check(attribute > 0 && attribute < kAttributeCount);
  const Card& c = card();
  const std::pair<int, uint64_t> values[] = {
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
      {13, c.clock_khz},
      {16, c.multiprocessors},
      {17, c.watchdog_seconds > 0},
      {19, 1},  // CAN_MAP_HOST_MEMORY
      {20, is_unavailable("busy") ? kExclusiveProcess : 0},
      {31, 1},  // CONCURRENT_KERNELS
      {36, c.memory_clock_khz},
      {37, c.bus_bits},
      {38, c.l2_bytes},
      {39, c.resident_threads},
      {40, 2},  // ASYNC_ENGINE_COUNT
      {41, 1},  // UNIFIED_ADDRESSING
      {75, c.architecture / 10},
      {76, c.architecture % 10},
      {81, c.shared_bytes},
      {82, kRegistersPerMultiprocessor},
      {87, c.single_lanes / c.double_lanes},
      {95, !is_unavailable("cooperative")},
      {97, c.max_block_shared_bytes()},
      {99, 1},  // HOST_REGISTER_SUPPORTED
      {106, c.resident_blocks},
      {111, c.reserved_shared_bytes()},
  };
  for (const auto& [number, value] : values)
    if (number == attribute) return value;
  return 0;
}

constexpr int kStackLimit = 0;

Context* checked(Context* context) {
  for (Context& known : driver().contexts)
    if (context == &known) return context;
  throw Error{kInvalidContext};
}

void destroy_resources(Context& context) {
  context.drain();
  context.graphs.clear();
  context.executable_graphs.clear();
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
    check(!is_unavailable("absent"), kNoDevice);
    card();
    if (driver().process == 0) {
      if (const char* path = std::getenv("PTXSIM_TRACE")) driver().timeline.trace_to(path);
      driver().process = getpid();
    }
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
    std::snprintf(name, length, "PTX simulator %d (%s)", driver().primary(device).device,
                  card().name);
  });
}

PTXSIM_API cuDeviceGetAttribute(int* value, int attribute, int device) {
  return after_init([&] {
    driver().primary(device);
    put(value, attribute_value(attribute));
  });
}

PTXSIM_API cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return after_init([&] {
    driver().primary(device);
    put(bytes, card().memory_bytes);
  });
}

PTXSIM_API cuDevicePrimaryCtxRetain(Context** context, int device) {
  return after_init([&] {
    if (driver().primary(device).retained == 0) {
      check(!is_unavailable("busy"), kDeviceUnavailable);
      check(!is_unavailable("full"), kOutOfMemory);
    }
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
  return in_context([](Context& context) { wait_for(context); });
}

PTXSIM_API cuCtxGetLimit(size_t* value, int limit) {
  return in_context([&](Context& context) {
    check(limit == kStackLimit, kUnsupportedLimit);
    put(value, driver().memory.stack_bytes(context.device));
  });
}

PTXSIM_API cuCtxSetLimit(int limit, size_t value) {
  return in_context([&](Context& context) {
    check(limit == kStackLimit, kUnsupportedLimit);
    check(value <= kMaxLocalBytes);
    wait_for(context);
    driver().memory.resize_stacks(context.device, value);
  });
}

}  // namespace ptxsim
