#include "runtime/launch_shape.h"

#include "ir/error.h"

namespace gk::runtime {

void refuse_launch(std::int64_t size, const std::string& what, const std::string& name,
                   const DeviceInfo& device, std::int64_t limit) {
  throw ArgumentError("The launch has " + std::to_string(size) + ' ' + what + ", but the limit `" +
                      name + "` on " + device.id + " is " + std::to_string(limit) +
                      ". Give `threads` in place of a shape, or let each thread do more.");
}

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
    const auto along = [&](const char* what) {
      return std::string(what) + " along " + "xyz"[axis];
    };
    if (size > info.max_block[axis]) {
      refuse_launch(size, along("threads in a block (`blockDim`)"),
                    axis < 2 ? "maxWorkGroupSize" : "maxBlockDimZ", info, info.max_block[axis]);
    }
    if (request.threads) shape.grid[axis] = ((*request.threads)[axis] + size - 1) / size;
    if (shape.grid[axis] > info.max_grid[axis]) {
      refuse_launch(shape.grid[axis], along("blocks"),
                    axis == 0 ? "maxTeams" : std::string("maxGridDim") + "XYZ"[axis], info,
                    info.max_grid[axis]);
    }
  }
  if (ir::volume(shape.block) > info.max_block_threads) {
    refuse_launch(ir::volume(shape.block), "threads in a block (`blockDim`)", "maxWorkGroupSize",
                  info, info.max_block_threads);
  }
  return shape;
}

}  // namespace gk::runtime
