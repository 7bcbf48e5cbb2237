// The memory behind a gpuArray.
#pragma once

#include <memory>

#include "glue.h"
#include "runtime/device.h"

namespace gk {

struct DeviceArray {
  runtime::Device* device;
  std::unique_ptr<runtime::Buffer> buffer;
  std::size_t bytes;
  bool has_changed = true;  // Since R last looked at its bytes.
};

// An array that was saved goes back to a device here.
DeviceArray& device_array(SEXP gpu_array);

}  // namespace gk
