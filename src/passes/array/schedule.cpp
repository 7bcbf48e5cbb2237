// Which version of a task to run, and in how many parts.
#include <algorithm>
#include <cmath>

#include "analysis/def_use.h"
#include "passes/array/task.h"
#include "passes/array/tools.h"

namespace gk::array_passes {
namespace {

// How an integer changes from one round of a loop to the next.
enum class Stride : std::uint8_t { None, Unit, Other };

class Surveyor {
 public:
  explicit Surveyor(Task& task) : task_(task), f_(task.code), flow_(task.code) {}

  void run() {
    const Node& over = task_.over();
    task_.space = {extent(over.operands[0]), extent(over.operands[1])};
    visit(over, {0, {}, false}, nullptr);
  }

 private:
  Extent extent(Value value) const {
    if (f_.is_constant(value)) return {-1, std::max<std::int64_t>(f_[value].integer, 0)};
    const auto found = std::find_if(f_.parameters.begin(), f_.parameters.end(),
                                    [&](const Parameter& given) { return given.value == value; });
    return found != f_.parameters.end() ? Extent{static_cast<int>(found - f_.parameters.begin())}
                                        : Extent{};
  }

  Extent rounds_of(const Node& loop) const {
    constexpr std::int64_t kUsualRounds = 16;
    const Value rounds = most_rounds(loop);
    return rounds ? extent(rounds) : Extent{-1, kUsualRounds};
  }

  // Adds the term for the construct's own code. `inner` is the loop that a warp would share.
  void visit(const Node& construct, Task::Term term, const Node* inner) {
    const std::function<void(const Node&)> add = [&](const Node& holder) {
      for (const Region& region : holder.regions) {
        for (const Node& node : region) {
          if (node.op != Op::ParallelFor && node.op != Op::Loop) {
            term.cost += own_cost(f_, node);
            note(node, inner);
            add(node);
            continue;
          }
          Task::Term nested{0, term.extents, term.is_parallel || node.op == Op::ParallelFor};
          for (const Value size : node.op == Op::ParallelFor ? node.operands : Values{})
            nested.extents.push_back(extent(size));
          if (node.op == Op::Loop) nested.extents.push_back(rounds_of(node));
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
    const Node* maker = flow_.definition(node.operands[0]);
    if (maker != nullptr && maker->op != Op::Advance) return;  // Its layout suits the version.
    const Value outer = task_.over().parameters[0];
    const bool moves = maker != nullptr && stride(maker->operands[1], outer) != Stride::None;
    task_.strided_if_outer += moves || stride(node.operands[1], outer) == Stride::Other ? 1 : 0;
    task_.strided_if_inner +=
        stride(node.operands[1], inner->parameters[0]) == Stride::Other ? 1 : 0;
  }

  Stride stride(Value value, Value index) {
    const Node* node = flow_.definition(value);
    if (value == index) return Stride::Unit;
    if (node == nullptr || node->op == Op::ParallelFor) return Stride::None;
    const auto [entry, is_new] = strides_.try_emplace({value, index}, Stride::None);
    if (!is_new) return entry->second;
    const Values sources = flow_.sources(value);
    std::vector<Stride> strides;
    for (const Value source : sources) strides.push_back(stride(source, index));
    const auto moving = std::count_if(strides.begin(), strides.end(),
                                      [](Stride each) { return each != Stride::None; });
    if (moving == 0) return Stride::None;
    Stride found = Stride::Other;
    if (node->op == Op::Select || is_construct(node->op)) {
      found = *std::max_element(strides.begin() + (node->op == Op::Select ? 1 : 0), strides.end());
    } else if (node->op == Op::Offset) {
      found = moving == 1 && strides[0] == Stride::Unit ? Stride::Unit : Stride::Other;
    } else if (node->op == Op::Add || node->op == Op::Sub || node->op == Op::Convert ||
               node->op == Op::Min || node->op == Op::Max) {
      found = *std::max_element(strides.begin(), strides.end());
    }
    return entry->second = found;
  }

  Task& task_;
  const Function& f_;
  const passes::DefUse flow_;
  std::map<std::pair<Value, Value>, Stride> strides_;
};

struct Sizes {
  double rounds;
  double inner_rows;
  double round_work;
  double parallel_work;  // The part of that which inner loops could share.
};

Mapping choose_version(const Task& task, const Sizes& sizes, bool on_gpu) {
  // Below this a launch costs more than the work.
  constexpr double kTrifle = 400;
  if (task.has_host_version && !on_gpu && sizes.rounds * sizes.round_work < kTrifle)
    return Mapping::Host;
  if (task.over().role == Role::Tasks) return Mapping::Serial;
  // Lanes would keep a few long rounds on one core.
  const bool is_few = !on_gpu && sizes.rounds < 2 * kWarpSize && sizes.round_work > 1e4;
  if (task.inner_rows.empty()) return is_few ? Mapping::Serial : Mapping::Outer;

  const double enough_rounds = on_gpu ? 512 : 32;
  const double worth_a_launch = on_gpu ? 0x1p22 : sizes.rounds < 4 ? 0x1p17 : 0x1p21;
  if (task.has_host_version && sizes.rounds < enough_rounds && sizes.parallel_work > worth_a_launch)
    return Mapping::Host;
  if (sizes.inner_rows < kWarpSize / 2.0) return is_few ? Mapping::Serial : Mapping::Outer;
  if (sizes.rounds < (on_gpu ? 8192 : kWarpSize)) return Mapping::Inner;
  if (task.strided_if_outer != task.strided_if_inner)
    return task.strided_if_outer < task.strided_if_inner ? Mapping::Outer : Mapping::Inner;
  return sizes.inner_rows >= (task.stores_arrays ? 64 : 1024) ? Mapping::Inner : Mapping::Outer;
}

std::int64_t choose_chunk(const Task& task, Mapping version, const Sizes& sizes, bool on_gpu) {
  const double lanes = version == Mapping::Outer ? kWarpSize : 1;
  // The host combines the states one by one.
  const double most_parts = task.has_state ? (on_gpu ? 8192 : 1024) : (on_gpu ? 0x1p24 : 0x1p14);
  const double least_work = on_gpu ? 1024 : 32768;
  const double rounds = std::max(least_work / sizes.round_work, sizes.rounds / most_parts);
  return static_cast<std::int64_t>(std::ceil(std::max(rounds, 1.0) / lanes) * lanes);
}

}  // namespace

void survey(Task& task) { Surveyor(task).run(); }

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
  if (sizes.rounds == 0) return {};
  // Ragged inner loops most often share out an array.
  const double typical = std::max(largest_array / sizes.rounds, 8.0);
  for (const Extent& extent : task.inner_rows)
    sizes.inner_rows = std::max(sizes.inner_rows, size(extent, typical));
  for (const Task::Term& term : task.terms) {
    double work = term.cost;
    for (const Extent& extent : term.extents) work *= size(extent, typical);
    sizes.round_work += work;
    if (term.is_parallel) sizes.parallel_work += work;
  }

  Schedule chosen;
  const bool can_force = forced && task.over().role != Role::Tasks &&
                         (forced != Mapping::Host || task.has_host_version) &&
                         (forced != Mapping::Inner || !task.inner_rows.empty());
  chosen.version = can_force ? *forced : choose_version(task, sizes, on_gpu);
  chosen.is_narrow =
      chosen.version == Mapping::Outer && task.space[1].constant != 1 && rows < 0.75 * kWarpSize;
  chosen.chunk =
      task.over().role == Role::Tasks ? 1 : choose_chunk(task, chosen.version, sizes, on_gpu);
  // A forced version is under test, so it has several parts however small it is.
  if (can_force)
    chosen.chunk = std::min<std::int64_t>(
        chosen.chunk, std::max<std::int64_t>(1, static_cast<std::int64_t>(sizes.rounds / 3)));
  chosen.parts = (static_cast<std::int64_t>(sizes.rounds) + chosen.chunk - 1) / chosen.chunk;
  chosen.work = sizes.rounds * sizes.round_work;
  return chosen;
}

}  // namespace gk::array_passes
