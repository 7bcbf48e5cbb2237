#include "runtime/launch_shape.h"

#include "ir/error.h"

namespace gk::runtime {
namespace {

void require_at_most(std::int64_t size, std::int64_t limit, const char* what, int axis,
                     const DeviceInfo& device) {
  if (size <= limit) return;
  const std::string along = axis < 0 ? "" : std::string(" along ") + "xyz"[axis];
  throw ArgumentError("The launch has " + std::to_string(size) + ' ' + what + along +
                      ", but the limit on " + device.id + " is " + std::to_string(limit) + '.');
}

}  // namespace

LaunchShape plan_launch(const Device& device, const LaunchRequest& request) {
  if (request.threads && request.grid)
    throw ArgumentError("Give `threads` or `gridDim`, not both.");
  if (!request.threads && !request.grid && !request.block) {
    throw ArgumentError(
        "Say how many threads to run, with `threads` or with `gridDim` and `blockDim`.");
  }
  constexpr Dim3 kOne = {1, 1, 1};
  LaunchShape shape{request.grid.value_or(kOne), request.block.value_or(kOne)};
  if (request.threads && !request.block) shape.block = device.choose_block(*request.threads);
  const DeviceInfo& info = device.info();
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t size = shape.block[axis];
    if (size == 0) throw ArgumentError("`blockDim` must be at least 1.");
    require_at_most(size, info.max_block[axis], "threads in a block", axis, info);
    if (request.threads) shape.grid[axis] = ((*request.threads)[axis] + size - 1) / size;
    require_at_most(shape.grid[axis], info.max_grid[axis], "blocks", axis, info);
  }
  require_at_most(ir::volume(shape.block), info.max_block_threads, "threads in a block", -1, info);
  return shape;
}

}  // namespace gk::runtime
