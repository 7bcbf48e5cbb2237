#include "driver/kernel/sliced_kernel.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "driver/device_memory.h"
#include "driver/time_slice.h"
#include "ir/error.h"
#include "passes/scalar/passes.h"
#include "runtime/rounding.h"

namespace gk {
namespace {

using SliceClock = std::chrono::steady_clock;

// A wave is as many blocks as the GPU holds at once. It is partly idle as each slice ends, so a
// slice has several, unless a watchdog may end the process's use of the GPU.
std::int64_t fewest_waves(const runtime::DeviceInfo& device) { return device.has_watchdog ? 1 : 4; }

std::int64_t threads_held(const runtime::DeviceInfo& device) {
  return std::int64_t{device.processors} * device.resident_threads;
}

std::int64_t room_for_locals(const runtime::DeviceInfo& device) { return device.memory_bytes / 16; }

// Cuts a grid into boxes, in the order of its blocks: parts of rows, whole rows or whole planes.
class GridCursor {
 public:
  explicit GridCursor(const ir::Dim3& grid) : grid_(grid) {}

  const ir::Dim3& first() const { return first_; }
  bool is_done() const { return first_[2] == grid_[2]; }

  // The extents of the next box, which has at most so many blocks.
  ir::Dim3 box(std::int64_t blocks) const {
    ir::Dim3 extents = {1, 1, 1};
    for (int axis = 0; axis < 3; ++axis) {
      extents[axis] = std::min(blocks, grid_[axis] - first_[axis]);
      if (extents[axis] < grid_[axis]) break;
      blocks /= grid_[axis];
    }
    return extents;
  }

  void pass(const ir::Dim3& extents) {
    for (int axis = 0; axis < 3; ++axis) {
      first_[axis] += extents[axis];
      if (first_[axis] < grid_[axis] || axis == 2) return;
      first_[axis] = 0;
    }
  }

 private:
  const ir::Dim3 grid_;
  ir::Dim3 first_{};
};

// The report of a slice that starts at the block `first`, with the warnings of earlier slices.
runtime::Report followed_by(const runtime::Report& earlier, runtime::Report later,
                            const ir::Dim3& first) {
  for (std::size_t kind = 0; kind < later.warned_sites.size(); ++kind) {
    if (earlier.warned_sites[kind] != 0) later.warned_sites[kind] = earlier.warned_sites[kind];
  }
  for (int axis = 0; axis < 3; ++axis) later.block[axis] += static_cast<int>(first[axis]);
  return later;
}

class SlicedKernel final : public runtime::Executable {
 public:
  struct Layout {
    std::size_t own_parameters;
    std::int64_t block_threads;
    std::int64_t block_bytes;  // Of workspace.
  };

  SlicedKernel(SharedCode code, const Layout& layout, std::vector<bool> is_index,
               runtime::Device& device)
      : code_(std::move(code)), layout_(layout), is_index_(std::move(is_index)), device_(device) {
    const double occupancy = code_->resources().value().occupancy;
    const double threads = occupancy * static_cast<double>(threads_held(device.info()));
    const std::int64_t warp = device.info().warp_size;
    const std::int64_t padded = runtime::round_up(layout.block_threads, warp);
    wave_ = std::max<std::int64_t>(std::llround(threads) / padded, 1);
  }

  runtime::Report launch(const ir::Dim3& grid, const runtime::Slot* arguments,
                         runtime::Interrupter& interrupter) override {
    std::int64_t room = ir::volume(grid);
    const Lease workspace = layout_.block_bytes > 0 ? allocate_workspace(room) : Lease();
    std::vector<runtime::Slot> sizes = sizes_of(grid, arguments);
    std::int64_t blocks = sizes == quick_sizes_ ? room : fewest_blocks();
    std::vector<runtime::Slot> slots(arguments, arguments + layout_.own_parameters);
    runtime::Report report;
    const auto launched = SliceClock::now();
    for (GridCursor cursor(grid);;) {
      slots.resize(layout_.own_parameters);
      for (int axis = 0; axis < 3; ++axis) {
        slots.push_back(cursor.first()[axis]);
        slots.push_back(grid[axis]);
      }
      if (workspace) slots.push_back(workspace->address());
      const ir::Dim3 slice = cursor.box(std::min(blocks, room));
      const auto start = SliceClock::now();
      report = followed_by(report, code_->launch(slice, slots.data(), interrupter), cursor.first());
      const auto end = SliceClock::now();
      cursor.pass(slice);
      if (cursor.is_done()) {
        if (report.failed_site != 0 || end - launched > kTimeSlice) sizes.clear();
        quick_sizes_ = std::move(sizes);
        return report;
      }
      if (report.failed_site != 0 || interrupter.should_stop()) return report;
      blocks = next_size(blocks, ir::volume(slice), end - start);
    }
  }

  std::optional<ir::Dim3> better_block(const ir::Dim3& threads) override {
    return code_->better_block(threads);
  }

 private:
  std::int64_t fewest_blocks() const { return fewest_waves(device_.info()) * wave_; }

  // After a slice that was allowed so many blocks. Later blocks may be slower than those that were
  // timed, so slices grow by steps.
  std::int64_t next_size(std::int64_t allowed, std::int64_t done,
                         std::chrono::duration<double> taken) const {
    constexpr double kMaxGrowth = 8;
    const double growth = taken * kMaxGrowth < kTimeSlice ? kMaxGrowth : kTimeSlice / taken;
    const auto affordable = static_cast<std::int64_t>(growth * static_cast<double>(done));
    // The end of a row may be a small slice, which is no reason for the next to be small.
    return std::max(affordable / wave_ * wave_, growth >= 1 ? allowed : fewest_blocks());
  }

  std::vector<runtime::Slot> sizes_of(const ir::Dim3& grid, const runtime::Slot* arguments) const {
    std::vector<runtime::Slot> sizes(grid.begin(), grid.end());
    for (std::size_t k = 0; k < is_index_.size(); ++k) {
      if (is_index_[k]) sizes.push_back(arguments[k]);
    }
    return sizes;
  }

  // Lowers `blocks` to as many as it finds room for.
  Lease allocate_workspace(std::int64_t& blocks) const {
    blocks =
        std::clamp<std::int64_t>(room_for_locals(device_.info()) / layout_.block_bytes, 1, blocks);
    for (;; blocks /= 2) {
      try {
        return allocate_on(device_, blocks * layout_.block_bytes);
      } catch (const DeviceError&) {
        if (blocks == 1) throw;
      }
    }
  }

  const SharedCode code_;
  const Layout layout_;
  const std::vector<bool> is_index_;
  runtime::Device& device_;
  std::int64_t wave_;
  // Those of the last launch, if it took less than a slice's time. Another like it is not cut.
  std::vector<runtime::Slot> quick_sizes_;
};

}  // namespace

bool can_slice(const ir::Function& kernel) { return kernel.routines.empty() && !kernel.c_abi; }

bool has_many_waves(const runtime::DeviceInfo& device, const runtime::LaunchShape& shape) {
  return ir::volume(shape.grid) >
         fewest_waves(device) * threads_held(device) / ir::volume(shape.block);
}

bool needs_workspace(const runtime::DeviceInfo& device, std::int64_t local_bytes) {
  return local_bytes * threads_held(device) > room_for_locals(device);
}

SharedCode compile_in_slices(ir::Function kernel, std::vector<bool> is_index,
                             runtime::Device& device,
                             const std::function<SharedCode(ir::Function)>& compile) {
  SlicedKernel::Layout layout{kernel.parameters.size(), ir::volume(kernel.block_size.value()), 0};
  passes::offset_blocks(kernel);
  if (needs_workspace(device.info(), passes::local_bytes(kernel)))
    layout.block_bytes = passes::move_locals_to_workspace(kernel);
  return std::make_shared<SlicedKernel>(compile(std::move(kernel)), layout, std::move(is_index),
                                        device);
}

}  // namespace gk
