// The targets that the package was built with. The driver reaches every target but the host's
// through here, and sees only the interfaces of src/runtime.
#pragma once

#include "runtime/platform.h"

namespace gk::targets {

// The host's comes first.
const std::vector<runtime::Platform*>& platforms();

std::vector<runtime::Device*> all_devices();

// The platform that this name or device id belongs to, or null. It starts no driver.
runtime::Platform* platform_of(const std::string& name);

// Null if this machine has no such device.
runtime::Device* device_named(const std::string& name);

// The forms of name that platform_of() knows, as a phrase for messages.
std::string describe_names();

// The first device that a platform prefers to the host, or null. This starts drivers.
runtime::Device* preferred_device();

// What is known of that device without starting one.
runtime::Prospect gpu_prospect();

// Takes hold of the device. False if other processes have it to themselves, or have its memory.
bool can_open(runtime::Device& device);

// The preferred device, if it could be opened when this was first called and the process has not
// been forked since. Otherwise the host.
runtime::Device& default_device();

std::vector<runtime::Component> probe_components();

// The first platform that has a toolchain, and that toolchain.
runtime::Platform& toolchain_platform();
inline runtime::Toolchain& toolchain() { return *toolchain_platform().toolchain(); }

}  // namespace gk::targets
