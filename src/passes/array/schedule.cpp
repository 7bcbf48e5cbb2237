// The cost model of a task, and the choice of its mapping and its chunks at each launch.
#include <algorithm>
#include <cmath>

#include "analysis/affine.h"
#include "analysis/cost.h"
#include "analysis/counted_loop.h"
#include "analysis/def_use.h"
#include "passes/array/parallel_for.h"
#include "passes/array/task.h"
#include "passes/array/tuning.h"

namespace gk::array_passes {
namespace {

using passes::Stride;

class CostEstimator {
 public:
  explicit CostEstimator(Task& task) : task_(task), f_(task.code), def_use_(task.code) {}

  void run() {
    const Node& loop = task_.loop();
    task_.space = {extent(loop.operands[0]), extent(loop.operands[1])};
    visit(loop, {0, {}, false}, nullptr);
  }

 private:
  Extent extent(Value value) const {
    if (f_.is_constant(value)) return {-1, std::max<std::int64_t>(f_[value].integer, 0)};
    const auto found = std::find_if(f_.parameters.begin(), f_.parameters.end(),
                                    [&](const Parameter& given) { return given.value == value; });
    return found != f_.parameters.end() ? Extent{static_cast<int>(found - f_.parameters.begin())}
                                        : Extent{};
  }

  Extent trip_count_of(const Node& loop) const {
    constexpr std::int64_t kUsualTripCount = 16;
    const Value iterations = passes::max_trip_count(loop);
    return iterations ? extent(iterations) : Extent{-1, kUsualTripCount};
  }

  // Adds the term for the construct's own code. `inner` is the loop that a warp would share.
  void visit(const Node& construct, Task::Term term, const Node* inner) {
    const std::function<void(const Node&)> add = [&](const Node& holder) {
      for (const Region& region : holder.regions) {
        for (const Node& node : region) {
          if (node.op != Op::ParallelFor && node.op != Op::Loop) {
            const double work = passes::op_cost(f_, node).work;
            term.cost += work;
            if (passes::computes_with_doubles(f_, node)) term.double_cost += work;
            note(node, inner);
            add(node);
            continue;
          }
          Task::Term nested{0, term.extents, term.is_parallel || node.op == Op::ParallelFor};
          for (const Value size : node.op == Op::ParallelFor ? node.operands : Values{})
            nested.extents.push_back(extent(size));
          if (node.op == Op::Loop) nested.extents.push_back(trip_count_of(node));
          const bool is_shared = node.op == Op::ParallelFor && inner == nullptr;
          if (is_shared) task_.inner_rows.push_back(extent(node.operands[0]));
          visit(node, std::move(nested), is_shared ? &node : inner);
        }
      }
    };
    add(construct);
    task_.terms.push_back(std::move(term));
  }

  void note(const Node& node, const Node* inner) {
    task_.stores_arrays = task_.stores_arrays || node.op == Op::New || node.op == Op::MoveOrCopy;
    if ((node.op != Op::Load && node.op != Op::Store) || inner == nullptr) return;
    const Node* maker = def_use_.definition(node.operands[0]);
    if (maker != nullptr && maker->op != Op::Advance) return;  // Its layout suits the mapping.
    const Value outer = task_.loop().parameters[0];
    const bool moves = maker != nullptr && strides_.of(maker->operands[1], outer) != Stride::None;
    task_.strided_if_outer +=
        moves || strides_.of(node.operands[1], outer) == Stride::Other ? 1 : 0;
    task_.strided_if_inner +=
        strides_.of(node.operands[1], inner->parameters[0]) == Stride::Other ? 1 : 0;
  }

  Task& task_;
  const Function& f_;
  const passes::DefUse def_use_;
  passes::Strides strides_{def_use_};
};

struct Sizes {
  double iterations;
  double inner_rows;
  double iteration_work;
  double parallel_work;  // The share of that which is in inner parallel loops.
};

Mapping choose_mapping(const Task& task, const Sizes& sizes, const Tuning& limits) {
  if (task.has_host_copy && sizes.iterations * sizes.iteration_work < limits.min_parallel_work)
    return Mapping::Host;
  if (task.loop().role == Role::Tasks) return Mapping::Serial;
  // Lanes would keep a few long iterations on one core.
  const bool has_few_long = sizes.iterations < limits.min_iterations_for_lanes &&
                            sizes.iteration_work > limits.long_iteration_work;
  const Mapping by_thread = has_few_long ? Mapping::Serial : Mapping::Outer;
  if (task.inner_rows.empty()) return by_thread;

  const double worth_launching = sizes.iterations < limits.very_few_iterations
                                     ? limits.min_inner_task_work_if_few
                                     : limits.min_inner_task_work;
  if (task.has_host_copy && sizes.iterations < limits.min_iterations_to_fill &&
      sizes.parallel_work > worth_launching)
    return Mapping::Host;
  if (sizes.inner_rows < limits.min_inner_rows) return by_thread;
  if (sizes.iterations < limits.min_iterations_for_outer) return Mapping::Inner;
  if (task.strided_if_outer != task.strided_if_inner)
    return task.strided_if_outer < task.strided_if_inner ? Mapping::Outer : Mapping::Inner;
  const double long_rows = task.stores_arrays ? limits.long_stored_rows : limits.long_inner_rows;
  return sizes.inner_rows >= long_rows ? Mapping::Inner : Mapping::Outer;
}

std::int64_t choose_chunk_size(const Task& task, Mapping mapping, const Sizes& sizes,
                               const Tuning& limits) {
  if (task.loop().role == Role::Tasks) return 1;
  // A small task may be launched millions of times, so it is spared the divisions.
  if (sizes.iterations * sizes.iteration_work <= limits.min_chunk_work)
    return static_cast<std::int64_t>(sizes.iterations);
  const double lanes = mapping == Mapping::Outer ? kWarpSize : 1;
  const double max_chunks = task.has_state ? limits.max_chunks_with_state : limits.max_chunks;
  const double size =
      std::max(limits.min_chunk_work / sizes.iteration_work, sizes.iterations / max_chunks);
  return static_cast<std::int64_t>(std::ceil(std::max(size, 1.0) / lanes) * lanes);
}

double span_of(const Schedule& chosen, const Sizes& sizes) {
  const double iterations = std::min(static_cast<double>(chosen.chunk_size), sizes.iterations);
  if (chosen.mapping == Mapping::Outer)
    return std::max(iterations / kWarpSize, 1.0) * sizes.iteration_work;
  const double shared = chosen.mapping == Mapping::Inner ? sizes.parallel_work : 0;
  return iterations * (sizes.iteration_work - shared + shared / kWarpSize);
}

}  // namespace

void estimate_task_cost(Task& task) { CostEstimator(task).run(); }

Schedule schedule(const Task& task, const std::uint64_t* arguments, bool on_gpu,
                  std::optional<Mapping> forced, double largest_array) {
  const auto size = [&](const Extent& extent, double otherwise) {
    if (extent.parameter >= 0)
      return std::max(0.0,
                      static_cast<double>(static_cast<std::int64_t>(arguments[extent.parameter])));
    return extent.constant >= 0 ? static_cast<double>(extent.constant) : otherwise;
  };
  const double rows = size(task.space[0], 0);
  Sizes sizes{rows * size(task.space[1], 0), 0, 1, 0};
  if (sizes.iterations == 0) return {};
  // Ragged inner loops most often divide an array among them.
  constexpr double kMinRaggedExtent = 8;
  const double typical = std::max(largest_array / sizes.iterations, kMinRaggedExtent);
  for (const Extent& extent : task.inner_rows)
    sizes.inner_rows = std::max(sizes.inner_rows, size(extent, typical));
  double double_work = 0;
  for (const Task::Term& term : task.terms) {
    double repeats = 1;
    for (const Extent& extent : term.extents) repeats *= size(extent, typical);
    sizes.iteration_work += repeats * term.cost;
    if (term.is_parallel) sizes.parallel_work += repeats * term.cost;
    double_work += repeats * term.double_cost;
  }

  const Tuning& limits = tuning(on_gpu);
  Schedule chosen;
  chosen.work = sizes.iterations * sizes.iteration_work;
  chosen.double_work = sizes.iterations * double_work;
  const bool can_force = forced && task.loop().role != Role::Tasks &&
                         (forced != Mapping::Host || task.has_host_copy) &&
                         (forced != Mapping::Inner || !task.inner_rows.empty());
  chosen.mapping = can_force ? *forced : choose_mapping(task, sizes, limits);
  chosen.is_narrow = chosen.mapping == Mapping::Outer && task.space[1].constant != 1 &&
                     rows < limits.min_rows_in_column;
  const auto iterations = static_cast<std::int64_t>(sizes.iterations);
  chosen.chunk_size = choose_chunk_size(task, chosen.mapping, sizes, limits);
  // A forced mapping is under test, so it has several chunks however small the task is.
  if (can_force)
    chosen.chunk_size = std::min(chosen.chunk_size, std::max<std::int64_t>(1, iterations / 3));
  chosen.chunks = iterations <= chosen.chunk_size ? 1 : (iterations - 1) / chosen.chunk_size + 1;
  chosen.span = span_of(chosen, sizes);
  return chosen;
}

}  // namespace gk::array_passes
