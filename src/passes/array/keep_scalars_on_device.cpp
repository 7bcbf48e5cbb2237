// Moves the scalar code between launches to the GPU, so that the host can queue a whole loop
// without waiting. Such code becomes a task of one iteration, and its values are kept in the cells
// of one buffer. split_host_code joins that task to the end of a reduction just before it.
//
//   %s = parallel_for { reduce sum ... }        %s = parallel_for { reduce sum ... }
//   %a = div 1.0, %s                       =>   parallel_for [scalars] { store %cells, 0, 1.0 / %s
//   } parallel_for { ... %a ... }                 parallel_for { %a = load %cells, 0 ... }
//
// Where the host does use such a value, as in a test of convergence, it loads the cell, and waits.
#include "analysis/def_use.h"
#include "passes/array/device_scalars.h"
#include "passes/array/loops.h"
#include "passes/array/monoid.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

class ScalarMover {
 public:
  ScalarMover(Function& host, DeviceScalars found) : f_(host), device_(std::move(found)) {}

  void run() {
    Region& body = f_.body.regions[0];
    Builder entry(f_, body, body.begin());
    cells_ = make_states(entry, Type::Int64, i64(entry, 0));
    Node& allocation = body.front();
    keep_host_checks();
    lower_phis();
    uses_ = count_uses(f_);
    visit(body);
    allocation.operands[0] = i64(entry, static_cast<std::int64_t>(cell_of_.size()));
  }

 private:
  using Position = Region::iterator;

  bool on_device(Value value) const { return device_.values.count(value) != 0; }
  bool on_device(const Node& node) const { return device_.nodes.count(&node) != 0; }

  Value cell(Builder& b, Value value) {
    return i64(b, cell_of_.try_emplace(value, cell_of_.size()).first->second);
  }

  void store(Builder& b, Value owner, Value value) {
    if (f_.type(value) == Type::Bool) value = b.convert(value, Type::Int32);
    store_state(b, cells_, cell(b, owner), {value});
  }

  Value load(Builder& b, Value owner) {
    if (f_.type(owner) != Type::Bool) return load_state(b, cells_, cell(b, owner), {owner})[0];
    const Value zero = f_.integer(Type::Int32, 0);
    return b.less(zero, load_state(b, cells_, cell(b, owner), {zero})[0]);
  }

  // The host goes on past a check that fails on the GPU, and its own accesses may rely on that
  // check. So it tests its part of the condition, or else waits and makes the whole check.
  void keep_host_checks() {
    const passes::DefUse def_use(f_);
    for_each_node(f_.body, [&](Region& region, Position node) {
      if (node->op != Op::Check || !on_device(*node)) return;
      Region tests;
      Builder b(f_, tests);
      const Value known = host_part_of(b, def_use, device_, node->operands[0]);
      if (!known) return void(device_.nodes.erase(&*node));
      if (f_.is_constant(known) && f_[known].integer != 0) return;
      Node& check = b.insert(Op::Check, {known});
      check.site = node->site;
      check.role = node->role;
      region.splice(std::next(node), tests);
    });
  }

  // A loop's parameter becomes a cell, which is written before each iteration.
  void lower_phis() {
    for_each_node(f_.body, [&](Region& region, Position loop) {
      if (loop->op == Op::If && loop->role == Role::Fused) lower_results(*loop);
      if (loop->op != Op::Loop) return;
      Region& body = loop->regions[0];
      Region by_host;  // These come last, so that they do not split the GPU's code.
      for (std::size_t k = loop->parameters.size(); k-- > 0;) {
        if (!on_device(loop->parameters[k])) continue;
        const Value phi = take(loop->parameters, k);
        const Value initial = take(loop->operands, k);
        on_device(initial) ? store_before(region, loop, phi, initial)
                           : store_before(by_host, by_host.end(), phi, initial);
        store_before(body, std::prev(body.end()), phi, take(body.back().operands, k));
      }
      region.splice(loop, by_host);
    });
  }

  // Each arm writes the cell as soon as it has the value, so as to need no launch for that.
  void lower_results(Node& branch) {
    for (std::size_t k = branch.results.size(); k-- > 0;) {
      if (!on_device(branch.results[k])) continue;
      const Value phi = take(branch.results, k);
      for (Region& arm : branch.regions) {
        const Value value = take(arm.back().operands, k);
        const auto maker = std::find_if(arm.rbegin(), arm.rend(), [&](const Node& node) {
          return std::count(node.results.begin(), node.results.end(), value) != 0;
        });
        store_before(arm, maker.base(), phi, value);
      }
    }
  }

  static Value take(Values& values, std::size_t k) {
    const Value taken = values[k];
    values.erase(values.begin() + static_cast<std::ptrdiff_t>(k));
    return taken;
  }

  void store_before(Region& region, Position place, Value phi, Value value) {
    Region stores;
    Builder b(f_, stores);
    if (f_.is_undefined(value)) return void(cell(b, phi));
    store(b, phi, value);
    for (const Node& node : stores) {
      if (on_device(value)) device_.nodes.insert(&node);
    }
    region.splice(place, stores);
  }

  void visit(Region& region) {
    Position first = region.begin();
    Position reduction = region.end();
    for (auto node = region.begin(); node != region.end(); ++node) {
      if (on_device(*node) || may_pass(*node)) continue;
      make_task(region, reduction, first, node);
      const bool is_task = node->op == Op::ParallelFor && is_launched(f_, *node, Placement::Gpu);
      if (is_task) {
        fetch_into(*node, {});
      } else {
        Builder b(f_, region, node);
        Cloner fetched(f_, f_);
        std::set<Value> known;
        for (Value& operand : node->operands) operand = fetch(b, operand, fetched, known);
        for (Region& inner : node->regions) visit(inner);
      }
      first = std::next(node);
      const bool gives_scalars = is_task && !node->results.empty() && on_device(node->result());
      reduction = gives_scalars ? node : region.end();
    }
  }

  // Whether the host's node can change places with the GPU's scalar code.
  bool may_pass(const Node& node) const {
    return (comes_first(node) || node.op == Op::Check || node.op == Op::Free) &&
           !uses_any(node, [&](Value operand) { return on_device(operand); });
  }

  bool comes_first(const Node& node) const {
    return is_arithmetic(f_, node) || (node.op == Op::New && f_.is_constant(node.operands[0]));
  }

  // Cheap arithmetic alone is not worth a launch, and is repeated wherever it is used.
  bool is_cheap(const Node& node) const {
    return is_arithmetic(f_, node) && !contains(node, Op::Math);
  }

  void make_task(Region& region, Position reduction, Position first, Position last) {
    std::vector<Position> nodes;
    for (; first != last; ++first) nodes.push_back(first);
    const bool follows_reduction = reduction != region.end();
    if (!follows_reduction && std::all_of(nodes.begin(), nodes.end(), [&](Position node) {
          return !on_device(*node) || is_cheap(*node);
        })) {
      for (const Position node : nodes) {
        if (!on_device(*node)) continue;
        for (const Value result : node->results) formula_of_[result] = &*node;
        formulas_.splice(formulas_.end(), region, node);
      }
      return;
    }

    const Position start = nodes.empty() ? last : nodes.front();
    Builder b(f_, region, start);
    ParallelForBuilder task(b, i64(b, 1), i64(b, 1), 0);
    task.node().role = Role::Scalars;
    b.region().clear();  // It has no use for its offset.
    const Position front = follows_reduction ? reduction : std::prev(start);
    Values made = follows_reduction ? reduction->results : Values{};
    for (const Position node : nodes) {
      if (on_device(*node)) {
        made.insert(made.end(), node->results.begin(), node->results.end());
        walk(*node, [&](const Node& inner) {
          for (const Value operand : inner.operands) {
            if (on_device(operand)) --uses_[operand.id];
          }
        });
        b.region().splice(b.region().end(), region, node);
      } else if (node->op == Op::Check) {
        b.region().push_back(*node);  // So that the first failure is the one reported.
      } else if (comes_first(*node)) {
        region.splice(front, region, node);
      }
    }
    for (const Value value : made) {
      if (on_device(value) && uses_[value.id] > 0) store(b, value, value);
    }
    task.finish();
    fetch_into(task.node(), {made.begin(), made.end()});
    lower_inner_loops(task.node());
  }

  void lower_inner_loops(Node& task) {
    Substitution results;
    for_each_node(task, [&](Region& region, Position node) {
      if (node->op == Op::ParallelFor) lower_parallel_for(f_, region, node, {}, results);
    });
    results.apply(task);
  }

  // All of a task's loads come first, since it may go on to write the same cells.
  void fetch_into(Node& task, std::set<Value> known) {
    Region& body = task.regions[0];
    Builder b(f_, body, body.begin());
    Cloner fetched(f_, f_);
    Substitution same;
    for (const Value value : free_values(f_, task)) {
      const Value here = fetch(b, value, fetched, known);
      if (here != value) same.set(value, here);
    }
    same.apply(task);
  }

  // The value, for code at the builder. `fetched` has a name for each of those that are `known`.
  Value fetch(Builder& b, Value value, Cloner& fetched, std::set<Value>& known) {
    if (!on_device(value) || !known.insert(value).second) return fetched(value);
    const auto formula = formula_of_.find(value);
    if (formula == formula_of_.end()) {
      ensure(cell_of_.count(value) != 0, "a scalar on the device has a cell or a formula");
      fetched.set(value, load(b, value));
    } else {
      const Node& node = *formula->second;
      known.insert(node.results.begin(), node.results.end());
      for (const Value operand : free_values(f_, node)) fetch(b, operand, fetched, known);
      fetched.copy(b, node);
    }
    return fetched(value);
  }

  Function& f_;
  DeviceScalars device_;
  Value cells_;
  std::map<Value, std::int64_t> cell_of_;
  Region formulas_;
  std::map<Value, const Node*> formula_of_;
  std::vector<int> uses_;  // Outside the tasks that have been made.
};

void expand_host_elements(Function& f, Node& construct) {
  for (Region& region : construct.regions) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      if (node->op == Op::Elements) expand_elements(f, region, node);
      if (node->op != Op::ParallelFor) expand_host_elements(f, *node);
    }
  }
}

}  // namespace

void keep_scalars_on_device(Function& host) {
  expand_host_elements(host, host.body);
  DeviceScalars found = find_device_scalars(host);
  if (!found.values.empty() || !found.nodes.empty()) ScalarMover(host, std::move(found)).run();
}

}  // namespace gk::array_passes
