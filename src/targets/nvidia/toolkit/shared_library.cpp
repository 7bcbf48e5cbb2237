#include "targets/nvidia/toolkit/shared_library.h"

#include <cstdlib>
#include <utility>

#include "ir/error.h"

namespace gk::nvidia {

SharedLibrary::SharedLibrary(std::string title, const std::string& path)
    : title_(std::move(title)), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!handle_) throw DeviceError("Could not load " + title_ + " (" + dlerror() + ").");
}

SharedLibrary::Symbol SharedLibrary::find(const std::string& symbol) const {
  void* address = dlsym(handle_, symbol.c_str());
  if (!address) {
    throw DeviceError("Could not use " + title_ + ": it has no `" + symbol +
                      "`, so it is too old or is another library.");
  }
  return {address};
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::string spell_version(int major, int minor) {
  return std::to_string(major) + "." + std::to_string(minor);
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

}  // namespace gk::nvidia
