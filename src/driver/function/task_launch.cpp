#include "driver/function/task_launch.h"

#include <algorithm>

#include "driver/device_memory.h"
#include "passes/array/tuning.h"

namespace gk {
namespace {

void reserve_likely_lengths(const array_passes::Kernel& kernel,
                            const std::vector<runtime::Slot>& arguments,
                            std::vector<std::int64_t>& capacities) {
  constexpr std::int64_t kUsualCapacity = 64;
  constexpr std::int64_t kMaxInitialCapacity = std::int64_t{1} << 24;
  capacities.resize(kernel.workspace_arrays.size(), 1);
  for (std::size_t k = 0; k < capacities.size(); ++k) {
    const array_passes::Extent& likely = kernel.workspace_arrays[k].likely;
    const auto length = likely.parameter >= 0
                            ? static_cast<std::int64_t>(arguments[likely.parameter])
                            : likely.constant;
    capacities[k] = std::max(
        capacities[k], length >= 0 && length <= kMaxInitialCapacity ? length : kUsualCapacity);
  }
}

void reserve_reported_length(const array_passes::Kernel& kernel, const runtime::Report& report,
                             std::vector<std::int64_t>& capacities) {
  constexpr double kMaxCapacity = 0x1p40;
  if (report.details[0] > kMaxCapacity) throw std::bad_alloc();
  const auto needed = static_cast<std::int64_t>(report.details[0]);
  for (std::size_t k = 0; k < capacities.size(); ++k) {
    const array_passes::Extent& likely = kernel.workspace_arrays[k].likely;
    const bool varies = likely.parameter < 0 && likely.constant < 0;
    if (varies || static_cast<double>(k) == report.details[1])
      capacities[k] = std::max(capacities[k], varies ? 2 * needed : needed);
  }
}

}  // namespace

// The arrays that an iteration makes may have any lengths, so the launch is repeated with larger
// capacities until they fit.
void launch_task(const TaskLaunch& launch, std::vector<runtime::Slot>& arguments,
                 Capacities& all_capacities, LaunchQueue& queue) {
  using runtime::Slot;
  constexpr std::int64_t kMaxWorkspaceBytes = std::int64_t{1} << 29;
  const auto& [task, schedule, stage, device] = launch;
  const array_passes::Kernel& kernel = stage.kernel;
  std::vector<std::int64_t> none;
  std::vector<std::int64_t>& capacities =
      kernel.workspace_arrays.empty() ? none : all_capacities[&stage];
  reserve_likely_lengths(kernel, arguments, capacities);
  arguments.insert(arguments.end(),
                   {static_cast<Slot>(schedule.chunk_size), static_cast<Slot>(schedule.chunks)});
  for (const std::size_t fixed = arguments.size();;) {
    arguments.resize(fixed + 2);
    std::int64_t unit_bytes = 0;
    for (std::size_t k = 0; k < capacities.size(); ++k) {
      arguments.insert(arguments.end(),
                       {static_cast<Slot>(unit_bytes), static_cast<Slot>(capacities[k])});
      unit_bytes += (capacities[k] * kernel.workspace_arrays[k].bytes + 63) / 64 * 64;
    }
    arguments.insert(arguments.end(), stage.constants.begin(), stage.constants.end());
    std::int64_t units = (schedule.chunks + kernel.chunks_in_unit - 1) / kernel.chunks_in_unit;
    if (unit_bytes > 0) {
      const bool on_gpu = device.info().kind == runtime::DeviceKind::Gpu;
      const std::int64_t at_once =
          std::int64_t{device.info().processors} * array_passes::tuning(on_gpu).units_per_processor;
      units =
          std::clamp<std::int64_t>(kMaxWorkspaceBytes / unit_bytes, 1, std::min(units, at_once));
    }
    const std::int64_t blocks = (units + kernel.units_in_block - 1) / kernel.units_in_block;
    const Lease workspace =
        unit_bytes > 0 ? allocate_on(device, blocks * kernel.units_in_block * unit_bytes) : nullptr;
    arguments[fixed] = workspace ? workspace->address() : 0;
    arguments[fixed + 1] = unit_bytes;

    const Launch grid{
        task.code.name,  device, *stage.code, blocks, ir::volume(*kernel.code.block_size),
        arguments.data()};
    if (capacities.empty()) return queue.submit(grid);
    const runtime::Report report = queue.run(grid);
    if (report.failed_site != kernel.code.capacity_site) return queue.forward(report);
    reserve_reported_length(kernel, report, capacities);
    if (!task.is_repeatable) return queue.forward(report);
  }
}

}  // namespace gk
