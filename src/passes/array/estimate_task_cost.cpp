// The cost model of a task, in terms of the sizes that a launch will know.
#include <algorithm>
#include <functional>

#include "analysis/affine.h"
#include "analysis/cost.h"
#include "analysis/counted_loop.h"
#include "analysis/def_use.h"
#include "passes/array/extents.h"
#include "passes/array/loops.h"
#include "passes/array/task.h"
#include "passes/array/thread_memory.h"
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
    task_.terms.clear();
    task_.inner_spaces.clear();
    task_.shared_arrays.clear();
    task_.strided_if_outer = task_.strided_if_inner = task_.shared_loads = 0;
    task_.stores_arrays = false;
    visit(loop, {0, {}, -1}, nullptr);
    task_.max_width = max_width();
  }

 private:
  Extent extent(Value value) const { return extent_of(f_, def_use_, value); }

  Extent trip_count_of(const Node& loop) const {
    const Value iterations = passes::max_trip_count(loop);
    if (iterations) return extent(iterations);
    // A loop that filters an array again and again has little of it left after a few rounds.
    constexpr std::int64_t kRoundsOfFiltering = 3;
    const bool filters =
        std::any_of(loop.parameters.begin(), loop.parameters.end(),
                    [&](Value value) { return unfiltered_length(f_, def_use_, value) != value; });
    return {-1, filters ? kRoundsOfFiltering : kUsualTripCount, true};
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
            // Other threads may need what a serial loop stores before its next iteration.
            if (inner == nullptr && node.op == Op::Store && construct.op == Op::Loop)
              ++term.meetings;
            add(node);
            continue;
          }
          Task::Term nested{0, term.extents, term.inner_space};
          for (const Value size : node.op == Op::ParallelFor ? node.operands : Values{})
            nested.extents.push_back(extent(size));
          nested.serial_extents = term.serial_extents;
          if (node.op == Op::Loop)
            nested.serial_extents.push_back(nested.extents.emplace_back(trip_count_of(node)));
          const bool is_shared = node.op == Op::ParallelFor && inner == nullptr;
          if (is_shared) {
            nested.inner_space = static_cast<int>(task_.inner_spaces.size());
            task_.inner_spaces.push_back({extent(node.operands[0]), extent(node.operands[1])});
            const int stages = Totals(task_.code, node).stages;
            term.meetings += stages;
            term.launches += stages;
          }
          visit(node, std::move(nested), is_shared ? &node : inner);
        }
      }
    };
    add(construct);
    task_.terms.push_back(std::move(term));
  }

  void note(const Node& node, const Node* inner) {
    task_.stores_arrays = task_.stores_arrays || makes_array(node);
    if (inner == nullptr && (makes_array(node) || node.op == Op::Grow))
      task_.shared_arrays.push_back({size_in_bytes(node.element), extent(node.operands.back())});
    if ((node.op != Op::Load && node.op != Op::Store) || inner == nullptr) return;
    const Node* maker = def_use_.definition(node.operands[0]);
    if (maker != nullptr && maker->op != Op::Advance) return;  // Its layout suits the mapping.
    const Value outer = task_.loop().parameters[0];
    const bool moves = maker != nullptr && strides_.of(maker->operands[1], outer) != Stride::None;
    task_.strided_if_outer +=
        moves || strides_.of(node.operands[1], outer) == Stride::Other ? 1 : 0;
    task_.shared_loads +=
        node.op == Op::Load && !moves && strides_.of(node.operands[1], outer) == Stride::None &&
                strides_.of(node.operands[1], inner->parameters[0]) == Stride::Unit
            ? 1
            : 0;
    task_.strided_if_inner +=
        strides_.of(node.operands[1], inner->parameters[0]) == Stride::Other ? 1 : 0;
  }

  // Iterations that run side by side must all take the same path to each barrier. The last may be
  // run more than once.
  int max_width() const {
    const Node& nest = task_.loop();
    if (task_.inner_spaces.empty()) return 0;
    const std::int64_t state = largest_inner_state(task_.code, nest);
    if (state > Task::kMaxSharedState) return 0;
    const auto is_known = [](const Extent& size) {
      return size.parameter >= 0 || size.constant >= 0;
    };
    const auto has_one_path = [&](const Node& node) {
      if (node.op == Op::ParallelFor)
        return is_known(extent(node.operands[0])) && is_known(extent(node.operands[1]));
      return node.op == Op::Store ||
             !(contains(node, Op::ParallelFor) || contains(node, Op::Store));
    };
    const auto is_plain = [](const Node& node) {
      return node.op != Op::Scan && node.op != Op::Collect && node.op != Op::Elements &&
             node.op != Op::Grow;
    };
    const Region& body = nest.regions[0];
    const bool can_widen = task_.is_repeatable && !task_.stores_arrays &&
                           state * kWideBlock <= 2 * Task::kMaxSharedState &&
                           std::all_of(body.begin(), body.end(), has_one_path) &&
                           !contains(nest, std::not_fn(is_plain));
    return can_widen ? kWideBlock : 1;
  }

  Task& task_;
  const Function& f_;
  const passes::DefUse def_use_;
  passes::Strides strides_{def_use_};
};

}  // namespace

void estimate_task_cost(Task& task) { CostEstimator(task).run(); }

}  // namespace gk::array_passes
