// Choosing a device and a back end, from arguments and options.
#pragma once

#include "glue.h"
#include "runtime/device.h"

namespace gk {

// From a name such as "cuda:1". NULL means the option, or else the default.
runtime::Device& find_device(SEXP name);

// Null if this machine has none such.
runtime::Device* device_named(const std::string& name);

// NULL means the option, or else LLVM.
runtime::Backend find_backend(SEXP name);

// Passes the option `gpukernel.threads` to the CPU.
void apply_thread_limit();

}  // namespace gk
