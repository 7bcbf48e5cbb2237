// The memory behind a gpuArray.
#pragma once

#include "driver/device_memory.h"
#include "driver/r_bridge.h"

namespace gk {

// The name under which a profile lists a gpuArray's copies.
inline const std::string kArrayName = "gpuArray";

struct DeviceArray {
  runtime::Device* device;
  Lease buffer;
  std::size_t bytes;
  bool has_changed = true;  // Since R last read its bytes.
};

// An array that was saved is uploaded again here.
DeviceArray& device_array(SEXP gpu_array);
// The same, for a caller that has its form at hand.
DeviceArray& device_array(SEXP gpu_array, const front::r::Data& form);

// The fields from which R makes a gpuArray.
struct NewArray {
  Rcpp::RObject bytes;
  ir::RType type;
  const runtime::Device* device;
};

NewArray adopt_buffer(runtime::Device& device, Lease memory, std::size_t bytes, ir::RType type);

void register_array_class(DllInfo* library);

runtime::Device& device_of(SEXP gpu_array);

}  // namespace gk
