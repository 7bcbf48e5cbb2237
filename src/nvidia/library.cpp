#include "nvidia/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <utility>

#include "ir/error.h"

namespace gk::nvidia {

Library::Library(std::string title, const std::string& path)
    : title_(std::move(title)), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!handle_) throw DeviceError("Could not load " + title_ + " (" + dlerror() + ").");
}

void* Library::find(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (!address) {
    throw DeviceError("Could not use " + title_ + ": it has no `" + symbol +
                      "`, so it is too old or is another library.");
  }
  return address;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace gk::nvidia
