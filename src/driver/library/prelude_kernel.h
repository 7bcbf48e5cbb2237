// Launches the kernels of inst/prelude/kernels, each of which is compiled on first use.
#pragma once

#include <initializer_list>

#include "runtime/launch_shape.h"

namespace gk {

// An array, or an integer.
struct KernelArgument {
  KernelArgument(runtime::Slot address, std::int64_t length) : slot(address), length(length) {}
  KernelArgument(std::int64_t number) : slot(number) {}  // NOLINT: reads best when implicit

  runtime::Slot slot;
  std::int64_t length = 1;
};

// A launch of at least this many threads along x.
runtime::LaunchShape cover(const runtime::Device& device, std::int64_t threads);
// The same, in blocks of whole warps.
runtime::LaunchShape cover_with_warps(std::int64_t warps);

// `type` is that of the elements. Arrays that are written overlap no others. On a GPU
// the launch is only queued.
void launch_library_kernel(runtime::Device& device, const char* name, ir::Type type,
                           const runtime::LaunchShape& shape,
                           std::initializer_list<KernelArgument> arguments);

}  // namespace gk
