// Choosing a device, a back end and a shape, from arguments and options.
#pragma once

#include "driver/r_bridge.h"
#include "runtime/device.h"

namespace gk {

// From a name such as "cuda:1". NULL means the option, or else the default.
runtime::Device& find_device(SEXP name);

// The CPU comes first.
std::vector<runtime::Device*> all_devices();

// The one that an object's field `device` names. If this machine has none such, the object moves to
// the default one.
runtime::Device& settle_device(SEXP object);

// NULL means the option, or else LLVM.
runtime::Backend find_backend(SEXP name);

// Passes the option `gpukernel.threads` to the CPU.
void apply_thread_limit();

// The entries of `gridValues()`, for a kind of GPU or a device.
std::vector<std::pair<const char*, unsigned>> grid_values_of(SEXP target);

}  // namespace gk
