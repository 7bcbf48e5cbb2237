#include "targets/registry.h"

#include <algorithm>

#include "ir/error.h"

// One row for each target: the namespace in which its folder defines `platform()`.
#define GK_TARGETS(ROW) \
  ROW(cpu)              \
  ROW(nvidia)

#define GK_DECLARE(target)       \
  namespace gk::target {         \
  runtime::Platform& platform(); \
  }
GK_TARGETS(GK_DECLARE)
#undef GK_DECLARE

namespace gk::targets {

const std::vector<runtime::Platform*>& platforms() {
#define GK_ADDRESS(target) &target::platform(),
  static const std::vector<runtime::Platform*> all = {GK_TARGETS(GK_ADDRESS)};
#undef GK_ADDRESS
  return all;
}

std::vector<runtime::Device*> all_devices() {
  std::vector<runtime::Device*> all;
  for (runtime::Platform* platform : platforms())
    all.insert(all.end(), platform->devices().begin(), platform->devices().end());
  return all;
}

runtime::Platform* platform_of(const std::string& name) {
  for (runtime::Platform* platform : platforms()) {
    const runtime::Platform::Naming naming = platform->naming();
    if (name == naming.name || (naming.is_numbered && name.rfind(naming.name + ':', 0) == 0))
      return platform;
  }
  return nullptr;
}

runtime::Device* device_named(const std::string& name) {
  runtime::Platform* platform = platform_of(name);
  if (platform == nullptr) return nullptr;
  for (runtime::Device* device : platform->devices()) {
    if (name == device->info().id || name == platform->naming().name) return device;
  }
  return nullptr;
}

std::string describe_names() {
  std::string names;
  std::string example;
  for (const runtime::Platform* platform : platforms()) {
    const runtime::Platform::Naming naming = platform->naming();
    names += (names.empty() ? "\"" : ", \"") + naming.name + '"';
    if (naming.is_numbered) example = " or a name such as \"" + naming.name + ":1\"";
  }
  return names + example;
}

runtime::Device& default_device() {
  static runtime::Device* const chosen = [] {
    for (runtime::Platform* platform : platforms()) {
      if (runtime::Device* device = platform->preferred_device()) return device;
    }
    return platforms().front()->devices().front();
  }();
  return *chosen;
}

bool are_all_usable() {
  return std::all_of(platforms().begin(), platforms().end(),
                     [](const runtime::Platform* platform) { return platform->is_usable(); });
}

std::vector<runtime::Component> probe_components() {
  std::vector<runtime::Component> all;
  for (runtime::Platform* platform : platforms()) {
    for (runtime::Component& component : platform->probe_components())
      all.push_back(std::move(component));
  }
  return all;
}

runtime::Platform& toolchain_platform() {
  for (runtime::Platform* platform : platforms()) {
    if (platform->toolchain() != nullptr) return *platform;
  }
  throw DeviceError("The package was built with no target that can write code for a GPU.");
}

}  // namespace gk::targets
