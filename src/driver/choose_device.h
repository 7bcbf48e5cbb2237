// Choosing a device and a back end, from arguments and options.
#pragma once

#include "driver/specialise.h"
#include "runtime/device.h"

namespace gk {

// From a platform's name or a device's id. NULL means the option `gpukernel.device`, or else the
// default device.
runtime::Device& find_device(SEXP name);

// The device that the user has asked for: by `name`, by passing a gpuArray, by having state such as
// a worklist on `in_use`, or by the option, in that order. Null if there is no such request.
runtime::Device* requested_device(const Matched& matched, SEXP name,
                                  runtime::Device* in_use = nullptr);

// The same, or else the default device.
runtime::Device& choose_device(const Matched& matched, SEXP name,
                               runtime::Device* in_use = nullptr);

// The device that an object's field `device` names. If this machine has none such, as for an object
// that was saved elsewhere, the object moves to the default device.
runtime::Device& settle_device(SEXP object);

// NULL means the option `gpukernel.backend`, or else LLVM.
runtime::Backend find_backend(SEXP name);

// The back end that compiles for a device. A `kernel` may name its own.
runtime::Backend backend_for(const runtime::Device& device, SEXP kernel = R_NilValue);

// Passes the option `gpukernel.threads` to the host's worker threads.
void apply_thread_limit();

// Reads the options that bear on this device, and no others: a look-up is a fair share of the cost
// of a small launch.
inline void apply_options(const runtime::Device& device) {
  if (device.info().kind == runtime::DeviceKind::Cpu) apply_thread_limit();
}

}  // namespace gk
