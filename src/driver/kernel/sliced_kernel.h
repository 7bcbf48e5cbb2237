// Launches of a kernel on a GPU, a slice of its grid at a time. Blocks are independent, so where
// the cuts fall changes no result. There are two reasons to cut:
//
// * A running kernel cannot be interrupted, and one that drives a display is killed after seconds.
// * Large local arrays are kept in a workspace, which has room for only so many blocks.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/launch_shape.h"

namespace gk {

using SharedCode = std::shared_ptr<runtime::Executable>;

// Foreign code would see the slice in place of the grid.
bool can_slice(const ir::Function& kernel);

// Whether the grid has so many more threads than the GPU holds that slices of it keep the GPU busy.
bool has_many_waves(const runtime::DeviceInfo& device, const runtime::LaunchShape& shape);

// Whether the driver would reserve too much of the GPU's memory for so many bytes of local arrays
// on each thread's stack.
bool needs_workspace(const runtime::DeviceInfo& device, std::int64_t local_bytes);

// The result cannot be launched on a stream, since it waits between slices. `is_index` marks the
// parameters that the kernel's time is likely to depend on.
SharedCode compile_in_slices(ir::Function kernel, std::vector<bool> is_index,
                             runtime::Device& device,
                             const std::function<SharedCode(ir::Function)>& compile);

}  // namespace gk
