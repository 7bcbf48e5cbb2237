// From what the user asked for to a grid of blocks that the device allows.
#pragma once

#include <optional>

#include "runtime/device.h"

namespace gk::runtime {

struct LaunchRequest {
  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::optional<Dim3> threads;
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  std::optional<Dim3> threads{};  // If only so many of those in the blocks are to run.

  std::int64_t threads_along(int axis) const {
    return threads ? (*threads)[axis] : grid[axis] * block[axis];
  }

  bool is_empty() const { return grid[0] == 0 || grid[1] == 0 || grid[2] == 0; }
};

// Throws ArgumentError, saying that the launch has `size` of `what`, past the limit `name`.
[[noreturn]] void refuse_launch(std::int64_t size, const std::string& what, const std::string& name,
                                const DeviceInfo& device, std::int64_t limit);

// Throws ArgumentError, naming the limit, if the device cannot run it.
LaunchShape plan_launch(const Device& device, const LaunchRequest& request);

}  // namespace gk::runtime
