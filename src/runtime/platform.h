// What a target gives the driver. Each folder of src/targets that has a row in the registry defines
// `runtime::Platform& platform()` in its namespace.
#pragma once

#include <string>
#include <vector>

#include "runtime/device.h"

namespace gk::runtime {

class Toolchain;

// A driver, a library or a tool that a platform needs, as `gpuToolchain()` lists it.
struct Component {
  std::string name;
  std::string version;
  std::string path;
  std::string problem;  // Empty if it works; otherwise what is wrong, and what to do about it.
};

// What is known of a platform's preferred device.
struct Prospect {
  const DeviceInfo* info = nullptr;  // Null if there is sure to be none that this process can use.
  Device* device = nullptr;  // Null until the driver has started. Till then `info` is a best case.
};

class Platform {
 public:
  struct Naming {
    // What users give as `device` to get the platform's first device.
    std::string name;
    // Whether the ids of its devices are the name, a colon and a number. Otherwise it has one
    // device, whose id is the name.
    bool is_numbered;
  };

  virtual ~Platform() = default;
  virtual Naming naming() const = 0;

  // They last as long as the process. Where the hardware is missing this is empty, never an error.
  virtual const std::vector<Device*>& devices() = 0;
  // Why devices() is empty, and what to do about it.
  virtual std::string why_no_devices() { return "This machine has none."; }

  // The device that should run code, in place of the host, when the user names none. May be null.
  virtual Device* preferred_device() { return nullptr; }
  // It is quick, and starts no driver.
  virtual Prospect prospect() { return {}; }

  virtual std::vector<Component> probe_components() { return {}; }
  // Null unless the platform can write code for users to keep, and compile code that is not R.
  virtual Toolchain* toolchain() { return nullptr; }
};

}  // namespace gk::runtime
