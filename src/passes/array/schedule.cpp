// The choice of a task's mapping and its chunks at each launch.
#include <algorithm>
#include <cmath>

#include "passes/array/parallel_for.h"
#include "passes/array/task.h"
#include "passes/array/tuning.h"

namespace gk::array_passes {
namespace {

// All but the first are of one iteration.
struct Sizes {
  double iterations = 0;
  double inner_rows = 0;
  double inner_length = 0;  // Of the longest inner loop.
  double iteration_work = 1;
  double parallel_work = 0;  // The share of that which is in inner parallel loops.
  double parallel_span = 0;  // That of one iteration of each of those loops.
  double least_span = 0;     // The same, if the parallel loops within them are shared too.
  double double_work = 0;
  double worst_work = 1;
  double meetings = 0;
  double launches = 0;
  double workspace_bytes = 0;
  double ragged_length = 0;
};

Sizes find_sizes(const Task& task, const std::uint64_t* arguments, double largest_array) {
  const auto size = [&](const Extent& extent, double otherwise) {
    if (extent.parameter >= 0)
      return std::max(0.0,
                      static_cast<double>(static_cast<std::int64_t>(arguments[extent.parameter])));
    if (!extent.mean.steps.empty()) return extent.mean.evaluate(arguments);
    return extent.constant >= 0 ? static_cast<double>(extent.constant)
                                : std::min(otherwise, static_cast<double>(extent.limit));
  };
  Sizes sizes{size(task.space[0], 0) * size(task.space[1], 0)};
  if (sizes.iterations == 0) return sizes;
  // Ragged inner loops most often divide an array among them.
  constexpr double kMinRaggedExtent = 8;
  constexpr double kLongTripCount = 1e4;
  const double typical = std::max(largest_array / sizes.iterations, kMinRaggedExtent);
  sizes.ragged_length = typical;
  for (const auto& [rows, columns] : task.inner_spaces) {
    sizes.inner_rows = std::max(sizes.inner_rows, size(rows, typical));
    sizes.inner_length = std::max(sizes.inner_length, size(rows, typical) * size(columns, 1));
  }
  for (const WorkspaceArray& array : task.shared_arrays)
    sizes.workspace_bytes += static_cast<double>(array.bytes) * size(array.likely, typical);
  for (const Task::Term& term : task.terms) {
    double repeats = 1;
    bool is_unbounded = false;
    for (const Extent& extent : term.extents) {
      repeats *= size(extent, typical);
      is_unbounded = is_unbounded || extent.is_unbounded;
    }
    sizes.iteration_work += repeats * term.cost;
    if (term.inner_space >= 0) {
      const auto& [rows, columns] = task.inner_spaces[term.inner_space];
      sizes.parallel_work += repeats * term.cost;
      sizes.parallel_span +=
          repeats * term.cost / std::max(size(rows, typical) * size(columns, 1), 1.0);
      double span = term.cost;
      for (const Extent& extent : term.serial_extents) span *= size(extent, typical);
      sizes.least_span += span;
    }
    sizes.double_work += repeats * term.double_cost;
    sizes.worst_work += repeats * term.cost * (is_unbounded ? kLongTripCount / kUsualTripCount : 1);
    sizes.meetings += repeats * term.meetings;
    sizes.launches += repeats * term.launches;
  }
  return sizes;
}

// Among the mappings that every device has.
Mapping choose_mapping(const Task& task, const Sizes& sizes, const Tuning& limits) {
  if (task.has_host_copy &&
      sizes.iterations * sizes.iteration_work < task.host_bias * limits.min_parallel_work)
    return Mapping::Host;
  if (task.loop().role == Role::Tasks) return Mapping::Serial;
  // Lanes would keep a few long iterations on one core.
  const bool has_few_long = sizes.iterations < limits.min_iterations_for_lanes &&
                            sizes.iteration_work > limits.long_iteration_work;
  // Each lane would need a workspace of its own.
  const bool is_large = sizes.workspace_bytes > limits.max_lane_workspace;
  const Mapping by_thread = has_few_long || is_large ? Mapping::Serial : Mapping::Outer;
  if (task.inner_spaces.empty()) return by_thread;

  const double worth_launching = sizes.iterations < limits.very_few_iterations
                                     ? limits.min_inner_task_work_if_few
                                     : limits.min_inner_task_work;
  if (task.has_host_copy && sizes.iterations < limits.min_iterations_to_fill &&
      sizes.parallel_work > worth_launching)
    return Mapping::Host;
  if (sizes.inner_rows < limits.min_inner_rows) return by_thread;
  if (is_large || sizes.iterations < limits.min_iterations_for_outer) return Mapping::Inner;
  if (task.strided_if_outer != task.strided_if_inner)
    return task.strided_if_outer < task.strided_if_inner ? Mapping::Outer : Mapping::Inner;
  // One load then serves every lane.
  if (task.shared_loads > 0 && !task.stores_arrays && sizes.iterations >= limits.long_inner_rows)
    return Mapping::Outer;
  const double long_rows = task.stores_arrays ? limits.long_stored_rows : limits.long_inner_rows;
  return sizes.inner_rows >= long_rows ? Mapping::Inner : Mapping::Outer;
}

// The threads of the launch for each iteration.
double threads_of(const Schedule& chosen) {
  switch (chosen.shape.mapping) {
    case Mapping::Inner:
      return kWarpSize;
    case Mapping::Block:
    case Mapping::Team:
      return static_cast<double>(chosen.pieces) * kGpuBlock / chosen.shape.width;
    default:
      return 1;
  }
}

// The work of one of those threads, and the time that it waits for the others.
double iteration_span(const Schedule& chosen, const Sizes& sizes) {
  const double threads = threads_of(chosen);
  if (threads == 1) return sizes.iteration_work;
  const double lanes = static_cast<double>(kWarpSize) / chosen.shape.width;
  const double busy =
      std::min(threads * std::min(1.0, sizes.inner_rows / lanes), sizes.inner_length);
  const Mapping mapping = chosen.shape.mapping;
  const double meeting = mapping == Mapping::Inner   ? kSharing.warp_meeting
                         : mapping == Mapping::Block ? kSharing.block_meeting
                                                     : kSharing.team_meeting;
  const double shared = std::max(sizes.parallel_work / std::max(busy, 1.0), sizes.parallel_span);
  return sizes.iteration_work - sizes.parallel_work + shared + sizes.meetings * meeting;
}

// How many units can run at once, if each has a workspace for `width` iterations.
double units_at_once(const Sizes& sizes, double width) {
  const double with_memory =
      static_cast<double>(kMaxWorkspaceBytes) / std::max(width * sizes.workspace_bytes, 1.0);
  return std::min(std::ceil(sizes.iterations / width), std::max(std::floor(with_memory), 1.0));
}

// In the work of one thread, on a large GPU.
double time_on_gpu(const Task& task, const Schedule& chosen, const Sizes& sizes) {
  const Shape& shape = chosen.shape;
  if (shape.mapping == Mapping::Host) {
    const double launched = std::max(sizes.parallel_work / kSharing.threads, sizes.least_span);
    return sizes.iterations * (sizes.launches * kSharing.launch + launched +
                               (sizes.iteration_work - sizes.parallel_work) / kSharing.host_speed);
  }
  const double threads = threads_of(chosen);
  const double in_unit = threads == 1 ? kWarpSize : shape.width;
  const double at_once =
      std::min(units_at_once(sizes, in_unit) * in_unit, kSharing.threads / threads);
  const bool follows_outer = threads == 1 || shape.width > 1;
  const bool is_strided = follows_outer ? task.strided_if_outer > task.strided_if_inner
                                        : task.strided_if_inner > task.strided_if_outer;
  // Iterations that run side by side fetch what they share only once.
  const double fetches = !follows_outer && sizes.inner_length > kSharing.cached_length
                             ? task.shared_loads * sizes.inner_length / threads
                             : 0;
  return std::max(1.0, sizes.iterations / at_once) *
         (iteration_span(chosen, sizes) + fetches * kSharing.fetch) *
         (is_strided ? kSharing.stride_penalty : 1);
}

std::int64_t choose_pieces(const Sizes& sizes, int width) {
  const double to_fill = kSharing.threads / kGpuBlock / units_at_once(sizes, width);
  const double with_work = sizes.inner_length * width / kSharing.min_piece_length;
  return static_cast<std::int64_t>(std::min(to_fill, with_work));
}

// A GPU needs many more threads than most nests have iterations.
void share_among_blocks(const Task& task, const Sizes& sizes, Schedule& chosen) {
  const auto consider = [&](Mapping mapping, int width, std::int64_t pieces) {
    const Schedule other{{mapping, false, width}, pieces};
    if (time_on_gpu(task, other, sizes) < time_on_gpu(task, chosen, sizes)) chosen = other;
  };
  if (chosen.shape.mapping == Mapping::Host) consider(Mapping::Inner, 1, 1);
  for (int width = 1; width <= task.max_width; width *= kWideBlock) {
    consider(Mapping::Block, width, 1);
    const std::int64_t pieces = choose_pieces(sizes, width);
    if (pieces > 1) consider(Mapping::Team, width, pieces);
  }
  // Inner loops that are too short even for a warp would leave more of a block idle.
  if (chosen.shape.uses_blocks() && sizes.inner_length <= kWarpSize) consider(Mapping::Inner, 1, 1);
  // Only launches of their own can share the loops that lie within short inner loops. The host also
  // has faster ways with serial steps, such as shuffles and scatters.
  const double unshared =
      sizes.parallel_span - sizes.least_span + sizes.iteration_work - sizes.parallel_work;
  if (task.has_host_copy && unshared > kSharing.launch) consider(Mapping::Host, 1, 1);
}

bool allows(const Task& task, Mapping mapping, bool on_gpu) {
  if (task.loop().role == Role::Tasks) return false;
  switch (mapping) {
    case Mapping::Host:
      return task.has_host_copy;
    case Mapping::Inner:
      return !task.inner_spaces.empty();
    case Mapping::Block:
    case Mapping::Team:
      return on_gpu && task.max_width > 0;
    default:
      return true;
  }
}

// The iterations that a unit runs side by side.
std::int64_t side_by_side(const Shape& shape) {
  return shape.mapping == Mapping::Outer ? kWarpSize : shape.width;
}

std::int64_t choose_chunk_size(const Task& task, const Schedule& chosen, const Sizes& sizes,
                               const Tuning& limits) {
  if (task.loop().role == Role::Tasks) return 1;
  // A small task may be launched millions of times, so it is spared the divisions.
  if (chosen.work <= limits.min_chunk_work) return static_cast<std::int64_t>(sizes.iterations);
  const auto lanes = static_cast<double>(side_by_side(chosen.shape));
  const double max_chunks = task.state_size == 0
                                ? limits.max_chunks
                                : std::clamp(chosen.work / limits.max_chunk_work,
                                             limits.max_chunks_with_state, limits.max_chunks);
  const double size =
      std::max(limits.min_chunk_work / sizes.iteration_work, sizes.iterations / max_chunks);
  return static_cast<std::int64_t>(std::ceil(std::max(size, 1.0) / lanes) * lanes);
}

}  // namespace

Schedule schedule(const Task& given, const std::uint64_t* arguments, bool on_gpu,
                  std::optional<Mapping> forced, double largest_array) {
  const Task& task = given.version(on_gpu);
  const Sizes sizes = find_sizes(task, arguments, largest_array);
  if (sizes.iterations == 0) return {};
  const Tuning& limits = tuning(on_gpu);
  const bool is_forced = forced && allows(task, *forced, on_gpu);
  Schedule chosen{{is_forced ? *forced : choose_mapping(task, sizes, limits)}};
  Shape& shape = chosen.shape;
  if (!is_forced && allows(task, Mapping::Block, on_gpu)) {
    share_among_blocks(task, sizes, chosen);
  } else if (shape.uses_blocks()) {
    shape.width = task.strided_if_inner > task.strided_if_outer ? task.max_width : 1;
    chosen.pieces = shape.mapping == Mapping::Team ? 3 : 1;
  }
  chosen.work = sizes.iterations * sizes.iteration_work;
  chosen.double_work = sizes.iterations * sizes.double_work;
  chosen.ragged_length = sizes.ragged_length;
  chosen.worst_work = sizes.iterations * sizes.worst_work;
  if (shape.mapping == Mapping::Outer && task.space[1].constant != 1) {
    const Extent& rows = task.space[0];
    shape.is_narrow = static_cast<double>(rows.parameter >= 0
                                              ? static_cast<std::int64_t>(arguments[rows.parameter])
                                              : rows.constant) < limits.min_rows_in_column;
  }
  const auto iterations = static_cast<std::int64_t>(sizes.iterations);
  chosen.chunk_size = choose_chunk_size(task, chosen, sizes, limits);
  // A forced mapping is under test, so it has several chunks however small the task is.
  if (is_forced)
    chosen.chunk_size = std::min(chosen.chunk_size, std::max<std::int64_t>(1, iterations / 3));
  chosen.chunks = iterations <= chosen.chunk_size ? 1 : (iterations - 1) / chosen.chunk_size + 1;
  const auto in_turn = static_cast<double>(std::min(chosen.chunk_size, iterations)) /
                       static_cast<double>(side_by_side(shape));
  chosen.span = std::max(in_turn, 1.0) * iteration_span(chosen, sizes);
  return chosen;
}

}  // namespace gk::array_passes
