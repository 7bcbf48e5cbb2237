#include "targets/registry.h"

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

runtime::Device* preferred_device() {
  for (runtime::Platform* platform : platforms()) {
    if (runtime::Device* device = platform->preferred_device()) return device;
  }
  return nullptr;
}

runtime::Prospect gpu_prospect() {
  for (runtime::Platform* platform : platforms()) {
    if (const runtime::Prospect prospect = platform->prospect(); prospect.info != nullptr)
      return prospect;
  }
  return {};
}

bool can_open(runtime::Device& device) {
  try {
    device.allocate(1);
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

// The choice is kept, so that arrays made without naming a device can be used together.
runtime::Device& default_device() {
  static const bool has_gpu = preferred_device() != nullptr && can_open(*preferred_device());
  runtime::Device* gpu = has_gpu ? gpu_prospect().device : nullptr;
  return gpu != nullptr ? *gpu : *platforms().front()->devices().front();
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
