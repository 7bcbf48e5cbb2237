#include "driver/function/task_launch.h"

#include <algorithm>
#include <cmath>

#include "driver/device_memory.h"
#include "driver/time_slice.h"
#include "passes/array/tuning.h"
#include "runtime/rounding.h"

namespace gk {
namespace {

using array_passes::Mapping;
using runtime::Slot;

constexpr std::int64_t kWarpsInBlock = array_passes::kGpuBlock / ir::kWarpSize;

// Gives whether all the lengths are known.
bool reserve_likely_lengths(const TaskLaunch& launch, const std::vector<runtime::Slot>& arguments,
                            std::vector<std::int64_t>& capacities) {
  constexpr std::int64_t kUsualCapacity = 64;
  constexpr std::int64_t kMaxInitialCapacity = std::int64_t{1} << 24;
  const array_passes::Kernel& kernel = launch.stage.kernel;
  // Threads that share an iteration lose more by a repeated launch than by unused room.
  const auto shared_capacity =
      launch.schedule.shape.uses_blocks()
          ? std::clamp(static_cast<std::int64_t>(2 * launch.schedule.ragged_length), kUsualCapacity,
                       kMaxInitialCapacity)
          : kUsualCapacity;
  capacities.resize(kernel.workspace_arrays.size(), 1);
  bool are_known = true;
  for (std::size_t k = 0; k < capacities.size(); ++k) {
    const array_passes::Extent& likely = kernel.workspace_arrays[k].likely;
    const auto length = likely.parameter >= 0
                            ? static_cast<std::int64_t>(arguments[likely.parameter])
                            : likely.constant;
    const bool is_known = length >= 0 && length <= kMaxInitialCapacity;
    const std::int64_t guess =
        kernel.workspace_arrays[k].is_per_warp ? kUsualCapacity : shared_capacity;
    capacities[k] = std::max(capacities[k], is_known ? length : guess);
    are_known = are_known && is_known;
  }
  return are_known;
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

// Long work on a GPU goes in slices, between which R can be interrupted and a display can be drawn.
// Fewer chunks than fill the card would take no less time.
std::int64_t chunks_in_slice(const TaskLaunch& launch) {
  constexpr double kSliceNanoseconds = std::chrono::duration<double, std::nano>(kTimeSlice).count();
  constexpr std::int64_t kBlocksInProcessor = 8;
  const auto& [task, schedule, stage, device] = launch;
  const runtime::DeviceInfo& info = device.info();
  if (info.kind != runtime::DeviceKind::Gpu) return schedule.chunks;
  const double doubles = schedule.double_work / schedule.work;
  const double nanoseconds =
      schedule.worst_work / info.processors *
      std::max(1 / info.speeds.processor_work, doubles / info.speeds.processor_double_work);
  if (nanoseconds <= kSliceNanoseconds) return schedule.chunks;
  const std::int64_t wave =
      std::max<std::int64_t>(1, info.processors * kBlocksInProcessor / schedule.pieces) *
      stage.kernel.units_in_block * stage.kernel.chunks_in_unit;
  const double chunks = static_cast<double>(schedule.chunks) * kSliceNanoseconds / nanoseconds;
  return runtime::round_up(static_cast<std::int64_t>(std::ceil(chunks)), wave);
}

// Appends the places of the workspace arrays to the arguments. Gives the bytes of one unit.
std::int64_t lay_out_workspace(const TaskLaunch& launch,
                               const std::vector<std::int64_t>& capacities,
                               std::vector<Slot>& arguments) {
  constexpr std::int64_t kAlignment = 64;
  const array_passes::Kernel& kernel = launch.stage.kernel;
  const array_passes::Schedule& schedule = launch.schedule;
  const std::int64_t warps = schedule.shape.uses_blocks() ? schedule.pieces * kWarpsInBlock : 1;
  // A team has states for its results, those of each piece, and its warps.
  const std::int64_t states = schedule.shape.width * (1 + schedule.pieces) + warps;
  std::int64_t bytes =
      runtime::round_up(states * kernel.team_state_size * std::int64_t{sizeof(Slot)}, kAlignment);
  for (std::size_t k = 0; k < capacities.size(); ++k) {
    const array_passes::WorkspaceArray& array = kernel.workspace_arrays[k];
    arguments.insert(arguments.end(), {static_cast<Slot>(bytes), static_cast<Slot>(capacities[k])});
    bytes += runtime::round_up(capacities[k] * array.bytes * (array.is_per_warp ? warps : 1),
                               kAlignment);
  }
  return bytes;
}

// Gives the report, if it waits.
std::optional<runtime::Report> launch_chunks(const TaskLaunch& launch, std::int64_t first,
                                             std::int64_t end, std::vector<Slot>& arguments,
                                             const std::vector<std::int64_t>& capacities,
                                             LaunchQueue& queue, bool waits) {
  using array_passes::Extra;
  const auto& [task, schedule, stage, device] = launch;
  const array_passes::Kernel& kernel = stage.kernel;
  const std::size_t extras = task.code.parameters.size();
  const auto set = [&](Extra which, auto value) {
    arguments[extras + which] = static_cast<Slot>(value);
  };
  arguments.resize(extras + array_passes::kExtras);
  const std::int64_t unit_bytes = lay_out_workspace(launch, capacities, arguments);
  arguments.insert(arguments.end(), stage.constants.begin(), stage.constants.end());

  const bool is_team = schedule.shape.mapping == Mapping::Team;
  std::int64_t units = runtime::divide_up(end - first, kernel.chunks_in_unit);
  if (unit_bytes > 0) {
    const bool on_gpu = device.info().kind == runtime::DeviceKind::Gpu;
    const std::int64_t at_once =
        std::int64_t{device.info().processors} * array_passes::tuning(on_gpu).units_per_processor;
    units = std::clamp<std::int64_t>(array_passes::kMaxWorkspaceBytes / unit_bytes, 1,
                                     std::min(units, at_once));
  }
  units = runtime::round_up(units, kernel.units_in_block);
  const Lease workspace = unit_bytes > 0 ? allocate_on(device, units * unit_bytes) : nullptr;
  Lease control;
  if (is_team) {
    const std::size_t bytes = (units + 1) * array_passes::kControlWords * sizeof(Slot);
    control = allocate_on(device, bytes);
    queue.zero(device, control->address(), bytes);
  }
  set(Extra::kChunks, schedule.chunks);
  set(Extra::kChunkSize, schedule.chunk_size);
  set(Extra::kFirstChunk, first);
  set(Extra::kEndChunk, end);
  set(Extra::kWorkspace, workspace ? workspace->address() : 0);
  set(Extra::kUnitBytes, unit_bytes);
  set(Extra::kPieces, schedule.pieces);
  set(Extra::kTeams, units);
  set(Extra::kControl, control ? control->address() : 0);

  const Launch grid{task.code.name,
                    device,
                    *stage.code,
                    units / kernel.units_in_block * schedule.pieces,
                    ir::volume(*kernel.code.block_size),
                    arguments.data(),
                    is_team};
  if (waits) return queue.run(grid);
  queue.submit(grid);
  return std::nullopt;
}

}  // namespace

// The arrays that an iteration makes may have any lengths, so a launch is repeated with larger
// capacities until they fit.
void launch_task(const TaskLaunch& launch, std::vector<Slot>& arguments, Capacities& all_capacities,
                 LaunchQueue& queue) {
  const array_passes::Kernel& kernel = launch.stage.kernel;
  std::vector<std::int64_t> none;
  std::vector<std::int64_t>& capacities =
      kernel.workspace_arrays.empty() ? none : all_capacities[&launch.stage];
  const bool surely_fit = reserve_likely_lengths(launch, arguments, capacities);
  const std::int64_t chunks = launch.schedule.chunks;
  const std::int64_t slice = chunks_in_slice(launch);
  const bool waits = !surely_fit || slice < chunks;
  for (std::int64_t first = 0; first < chunks;) {
    const std::int64_t end = std::min(first + slice, chunks);
    const auto report = launch_chunks(launch, first, end, arguments, capacities, queue, waits);
    if (!report) return;
    if (report->failed_site == kernel.code.capacity_site) {
      reserve_reported_length(kernel, *report, capacities);
      if (launch.task.is_repeatable) continue;
    }
    queue.forward(*report);
    if (report->failed_site != 0 || (end < chunks && queue.should_stop())) return;
    first = end;
  }
}

}  // namespace gk
