#include "targets/nvidia/runtime/driver.h"

#include <pthread.h>

#include "ir/error.h"
#include "targets/nvidia/toolkit/installed_driver.h"
#include "targets/nvidia/toolkit/shared_library.h"

namespace gk::nvidia {
namespace {

// Plain data, so that a destructor can still use it as the process ends.
Driver functions;
bool started = false;
bool forked = false;

void start() {
  const std::string file = driver_file();
  const SharedLibrary library(
      file == kUsualDriver ? "the NVIDIA driver" : "the driver that GPUKERNEL_CUDA_DRIVER names",
      file);
#define GK_BIND(name, symbol, parameters) functions.name = library.find(#symbol);
  GK_DRIVER_FUNCTIONS(GK_BIND)
#undef GK_BIND
  functions.parameter_info = library.find_if_present("cuFuncGetParamInfo");
  check(functions.init(0), "start the NVIDIA driver");
  // A flag costs each call less than asking for the process's id would.
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  started = true;
}

const char* advice_for(cuda::Result result) {
  switch (result) {
    case cuda::kOutOfMemory:
      return " Remove the gpuArrays that are no longer needed; gpuMemory() shows what is in use.";
    case 3:  // CUDA_ERROR_NOT_INITIALIZED
      return " A process that was forked after another package had started CUDA cannot use a GPU.";
    case 34:  // CUDA_ERROR_STUB_LIBRARY
      return " The library found is the toolkit's stub, not a driver.";
    case 209:  // CUDA_ERROR_NO_BINARY_FOR_GPU
      return " Make the code for this GPU's `arch`, which gpuDevices() gives.";
    case 222:  // CUDA_ERROR_UNSUPPORTED_PTX_VERSION
      return " The driver is older than the toolkit. Update it, or set CUDA_HOME to a toolkit of "
             "the version that gpuToolchain() gives for the driver. Code that is all R also runs "
             "with "
             "options(gpukernel.backend = \"llvm\").";
    case 700:  // CUDA_ERROR_ILLEGAL_ADDRESS
    case 702:  // CUDA_ERROR_LAUNCH_TIMEOUT
    case 710:  // CUDA_ERROR_ASSERT
    case 714:  // CUDA_ERROR_HARDWARE_STACK_ERROR
    case 715:  // CUDA_ERROR_ILLEGAL_INSTRUCTION
    case 716:  // CUDA_ERROR_MISALIGNED_ADDRESS
    case 717:  // CUDA_ERROR_INVALID_ADDRESS_SPACE
    case 718:  // CUDA_ERROR_INVALID_PC
    case 719:  // CUDA_ERROR_LAUNCH_FAILED
      return " CUDA cannot recover from this: restart R to use the GPU again.";
    case 803:  // CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
      return " If the driver has just been updated, restart the machine.";
    default:
      return "";
  }
}

}  // namespace

bool is_forked() { return forked; }

const Driver& driver() {
  if (forked) {
    throw DeviceError(
        "This process was forked after CUDA had started, so it cannot use a GPU. Use "
        "device = \"cpu\" here, or workers that are not forked, such as those of "
        "parallel::makeCluster().");
  }
  if (!started) start();
  return functions;
}

std::string driver_version() {
  int version = 0;
  check(driver().version(&version), "ask the driver for its version");
  return spell_version(version / 1000, version % 1000 / 10);
}

std::string driver_path() {
  Dl_info library{};
  return dladdr(reinterpret_cast<void*>(driver().init), &library) ? library.dli_fname : "";
}

int device_attribute(cuda::Device device, cuda::Attribute attribute) {
  int value = 0;
  check(driver().device_attribute(&value, attribute, device), "ask the driver about a GPU");
  return value;
}

void throw_driver_error(cuda::Result result, const std::string& action, const std::string& log) {
  const auto ask = [&](decltype(Driver::error_name) get, const std::string& otherwise) {
    const char* text = nullptr;
    return get(result, &text) == cuda::kSuccess && text ? std::string(text) : otherwise;
  };
  const std::string message = "Could not " + action + ": " +
                              ask(functions.error_string, "the driver failed") + " (" +
                              ask(functions.error_name, "error " + std::to_string(result)) + ")." +
                              advice_for(result) + (log.empty() ? "" : "\n" + log);
  if (result == cuda::kOutOfMemory) throw OutOfMemory(message);
  throw DeviceError(message);
}

CurrentContext::CurrentContext(cuda::Context context) {
  check(driver().push_context(context), "select the GPU");
}

CurrentContext::~CurrentContext() {
  cuda::Context popped = nullptr;
  functions.pop_context(&popped);
}

}  // namespace gk::nvidia
