#include "targets/nvidia/toolkit/installed_driver.h"

#include "targets/nvidia/toolkit/shared_library.h"

namespace gk::nvidia {
namespace {

// Not a SharedLibrary, since most machines have no driver, and a process's first exception takes
// milliseconds.
void* driver_handle() {
  static void* const handle = dlopen(driver_file().c_str(), RTLD_LAZY | RTLD_LOCAL);
  return handle;
}

}  // namespace

std::string driver_file() {
  const std::string other = environment("GPUKERNEL_CUDA_DRIVER");
  return other.empty() ? kUsualDriver : other;
}

bool has_driver() { return driver_handle() != nullptr; }

int driver_release() {
  if (!has_driver()) return 0;
  int (*const ask)(int*) = SharedLibrary::Symbol{dlsym(driver_handle(), "cuDriverGetVersion")};
  int version = 0;
  return ask != nullptr && ask(&version) == 0 ? version / 1000 : 0;
}

}  // namespace gk::nvidia
