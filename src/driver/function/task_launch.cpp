#include "driver/function/task_launch.h"

#include <algorithm>
#include <cmath>

#include "driver/device_memory.h"
#include "driver/time_slice.h"
#include "runtime/rounding.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

using array_passes::Mapping;
using runtime::Slot;

constexpr std::int64_t kWarpsInBlock = array_passes::kGpuBlock / ir::kWarpSize;
constexpr std::int64_t kUsualCapacity = 64;
constexpr double kNegligibleBytes = 0x1p25;

// Gives whether all the lengths are known.
bool reserve_likely_lengths(const TaskLaunch& launch, const std::vector<runtime::Slot>& arguments,
                            std::vector<std::int64_t>& capacities) {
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

// Takes in the lengths at which the threads of a launch found no room.
void note_demand(const TaskLaunch& launch, const runtime::Buffer& control, double threads,
                 WorkspaceNeeds& needs) {
  std::array<std::int64_t, array_passes::kControlWords> words{};
  download(launch.device, control, words.data(), sizeof words, launch.task.code.name);
  needs.longest = std::max(needs.longest, static_cast<double>(words[array_passes::kLongestWord]));
  // A team's threads leave when they hear of a failure, so not all were counted.
  if (launch.schedule.shape.mapping == Mapping::Team) return;
  // The arrays of the other threads fitted in the first capacities.
  needs.mean_length =
      std::max({needs.mean_length, 2 * launch.schedule.ragged_length, double{kUsualCapacity}}) +
      static_cast<double>(words[array_passes::kTotalWord]) / threads;
}

void reserve_reported_length(const array_passes::Kernel& kernel, const runtime::Report& report,
                             WorkspaceNeeds& needs) {
  constexpr double kMaxCapacity = 0x1p40;
  const double longest = std::max(report.details[0], needs.longest);
  if (longest > kMaxCapacity) throw std::bad_alloc();
  for (std::size_t k = 0; k < needs.capacities.size(); ++k) {
    const bool varies = kernel.workspace_arrays[k].varies();
    if (!varies && static_cast<double>(k) != report.details[1]) continue;
    const auto needed = static_cast<std::int64_t>(varies ? 2 * longest : report.details[0]);
    needs.capacities[k] = std::max(needs.capacities[k], needed);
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

// Every unit has room for the longest iteration. If most are far shorter, a few units finish all of
// those while one runs the longest, and more units would only take memory.
std::int64_t useful_bytes(const TaskLaunch& launch, const WorkspaceNeeds& needs,
                          std::int64_t chunks, std::int64_t unit_bytes) {
  constexpr double kMargin = 4;
  if (needs.mean_length == 0) return needs.affordable_bytes;
  const auto iterations = static_cast<double>(chunks * launch.schedule.chunk_size);
  const double units = kMargin * iterations * needs.mean_length / needs.longest;
  const double bytes = std::max(units * static_cast<double>(unit_bytes), kNegligibleBytes);
  return static_cast<std::int64_t>(std::min(bytes, static_cast<double>(needs.affordable_bytes)));
}

// On the CPU, more units than threads only even out the load, which is not worth much memory.
std::int64_t most_units(const runtime::DeviceInfo& info, std::int64_t unit_bytes) {
  const bool on_gpu = info.kind == runtime::DeviceKind::Gpu;
  const std::int64_t each = array_passes::tuning(on_gpu).units_per_processor;
  if (on_gpu) return info.processors * each;
  const std::int64_t threads = cpu::usable_threads();
  const std::int64_t cheap = static_cast<std::int64_t>(kNegligibleBytes) / unit_bytes / threads;
  return threads * std::clamp<std::int64_t>(cheap, 1, each);
}

struct Workspace {
  std::int64_t units;
  Lease memory;
};

// For these many chunks. If memory is short, fewer units run at once.
Workspace make_workspace(const TaskLaunch& launch, WorkspaceNeeds& needs, std::int64_t chunks,
                         std::int64_t unit_bytes) {
  const array_passes::Kernel& kernel = launch.stage.kernel;
  const std::int64_t granule = kernel.may_idle_warps ? 1 : kernel.units_in_block;
  const std::int64_t wanted = runtime::divide_up(chunks, kernel.chunks_in_unit);
  if (unit_bytes == 0) return {runtime::round_up(wanted, granule), nullptr};
  const std::int64_t at_once = most_units(launch.device.info(), unit_bytes);
  for (;;) {
    const std::int64_t with_room = useful_bytes(launch, needs, chunks, unit_bytes) / unit_bytes;
    const std::int64_t units = runtime::round_up(
        std::clamp<std::int64_t>(with_room, 1, std::min(wanted, at_once)), granule);
    try {
      return {units, allocate_on(launch.device, units * unit_bytes)};
    } catch (const runtime::Pool::Exhausted&) {
      if (units == granule) throw;
      needs.affordable_bytes = units * unit_bytes / 2;
    }
  }
}

// Gives the report, if it waits.
std::optional<runtime::Report> launch_chunks(const TaskLaunch& launch, std::int64_t first,
                                             std::int64_t end, std::vector<Slot>& arguments,
                                             WorkspaceNeeds& needs, LaunchQueue& queue,
                                             bool waits) {
  using array_passes::Extra;
  const auto& [task, schedule, stage, device] = launch;
  const array_passes::Kernel& kernel = stage.kernel;
  const std::size_t extras = task.code.parameters.size();
  const auto set = [&](Extra which, auto value) {
    arguments[extras + which] = static_cast<Slot>(value);
  };
  arguments.resize(extras + array_passes::kExtras);
  const std::int64_t unit_bytes = lay_out_workspace(launch, needs.capacities, arguments);
  arguments.insert(arguments.end(), stage.constants.begin(), stage.constants.end());

  const bool is_team = schedule.shape.mapping == Mapping::Team;
  const auto [units, workspace] = make_workspace(launch, needs, end - first, unit_bytes);
  Lease control;
  if (is_team || kernel.measures_demand) {
    const std::size_t bytes =
        (is_team ? units + 1 : 1) * array_passes::kControlWords * sizeof(Slot);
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
  set(Extra::kUnits, units);
  set(Extra::kControl, control ? control->address() : 0);

  const Launch grid{task.code.name,
                    device,
                    *stage.code,
                    runtime::divide_up(units, kernel.units_in_block) * schedule.pieces,
                    ir::volume(*kernel.code.block_size),
                    arguments.data(),
                    is_team};
  if (!waits) {
    queue.submit(grid);
    return std::nullopt;
  }
  const runtime::Report report = queue.run(grid);
  if (kernel.measures_demand && report.failed_site == kernel.code.capacity_site) {
    const std::int64_t threads = units * grid.block_threads / kernel.units_in_block;
    note_demand(launch, *control, static_cast<double>(threads), needs);
  }
  return report;
}

}  // namespace

// The arrays that an iteration makes may have any lengths, so a launch is repeated with larger
// capacities until they fit.
void launch_task(const TaskLaunch& launch, std::vector<Slot>& arguments, Capacities& all_capacities,
                 LaunchQueue& queue) {
  const array_passes::Kernel& kernel = launch.stage.kernel;
  WorkspaceNeeds none;
  WorkspaceNeeds& needs = kernel.workspace_arrays.empty() ? none : all_capacities[&launch.stage];
  const bool surely_fit = reserve_likely_lengths(launch, arguments, needs.capacities);
  const std::int64_t chunks = launch.schedule.chunks;
  const std::int64_t slice = chunks_in_slice(launch);
  const bool waits = !surely_fit || slice < chunks;
  for (std::int64_t first = 0; first < chunks;) {
    const std::int64_t end = std::min(first + slice, chunks);
    const auto report = launch_chunks(launch, first, end, arguments, needs, queue, waits);
    if (!report) return;
    if (report->failed_site == kernel.code.capacity_site) {
      reserve_reported_length(kernel, *report, needs);
      if (launch.task.is_repeatable) continue;
    }
    queue.forward(*report);
    if (report->failed_site != 0 || (end < chunks && queue.should_stop())) return;
    first = end;
  }
}

}  // namespace gk
