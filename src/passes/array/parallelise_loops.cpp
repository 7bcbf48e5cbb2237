// Automatic parallelisation: a user's `for` loop becomes a `parallel_for` if dependence analysis
// shows that its iterations touch different elements. The plan lists the others, with the reason.
//
//   for (i in 1:n) y[i] <- x[i]^2       =>    parallel_for %i < %n { store %y, %i, ... }
//   for (i in 2:n) y[i] <- y[i - 1]           stays a loop
//
// Owned arrays never overlap, so only the accesses through one pointer need be compared. For a GPU,
// the iterations may also share arrays that they only update: see indexed_updates.h. A loop that
// stays serial may still have a part that is parallel: see distribute_loop.h.
#include <algorithm>

#include "analysis/affine.h"
#include "analysis/counted_loop.h"
#include "analysis/def_use.h"
#include "analysis/effects.h"
#include "passes/array/choose_methods.h"
#include "passes/array/distribute_loop.h"
#include "passes/array/indexed_updates.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

using passes::AffineForm;
using Reason = SerialLoop::Reason;

class Paralleliser {
 public:
  Paralleliser(Function& function, Placement placement)
      : f_(function), placement_(placement), forms_(function) {
    walk(f_.body, [&](const Node& node) {
      forms_.learn(node);
      if (node.op == Op::Less || node.op == Op::Offset)
        operations_[node.result()] = {node.op, node.operands};
      for (std::size_t k = 0; node.op == Op::ParallelFor && k < 2; ++k)
        trip_counts_[node.parameters[k]] = node.operands[k];
      const Value trip_count = node.op == Op::Loop ? passes::max_trip_count(node) : Value{};
      if (trip_count && f_.equals(node.operands[0], 0))
        trip_counts_[node.parameters[0]] = trip_count;
    });
  }

  std::vector<SerialLoop> run() {
    std::vector<SerialLoop> serial;
    for_each_node(f_.body, [&](Region& region, Region::iterator loop) {
      if (loop->op != Op::Loop || loop->site == 0) return;
      const std::optional<Reason> reason = obstacle(*loop);
      reason ? serial.push_back({loop->site, *reason}) : convert(region, loop);
    });
    return serial;
  }

  // Gives the sites of the loops that it has converted.
  std::set<int> convert_updating_loops() {
    const passes::DefUse def_use(f_);
    std::vector<UpdatingLoop> found;
    find_updating_loops(def_use, f_.body, true, found);
    std::set<int> sites;
    for (const auto& [region, loop, updates] : found) {
      if (loop->op == Op::Loop) move_frees_out(*region, loop);
      Node original = clone(f_, *loop);
      const auto convert_serial = [&](Region& around, Region::iterator node) {
        if (node->op != Op::Loop) return;
        sites.insert(node->site);
        convert(around, node);
      };
      for (const IndexedUpdate& update : updates) {
        for_each_node(*loop, [&](Region& around, Region::iterator node) {
          if (&*node == update.inner_loop) convert_serial(around, node);
        });
      }
      convert_serial(*region, loop);
      lower_indexed_updates(f_, *region, loop, updates, std::move(original));
    }
    return sites;
  }

  // The loops within a parallel one are left alone.
  void distribute_loops(Job& job, const passes::DefUse& def_use, Node& construct) {
    for (Region& region : construct.regions) {
      for (auto following = region.begin(); following != region.end();) {
        const auto node = following++;
        if (node->op == Op::ParallelFor) continue;
        const bool is_candidate = node->op == Op::Loop &&
                                  (node->site != 0 || node->runs_user_code) &&
                                  runs_its_count(*node) && f_.equals(node->operands[0], 0) &&
                                  !contains(*node, Op::Draw) && !contains(*node, Op::Print);
        if (!is_candidate || !distribute_loop(f_, job, def_use, region, node, find_test(*node),
                                              trip_count_of(*node)))
          distribute_loops(job, def_use, *node);
      }
    }
  }

 private:
  struct UpdatingLoop {
    Region* region;
    Region::iterator loop;
    std::vector<IndexedUpdate> updates;
  };

  // A host loop that launches nothing has its arrays at hand, and is left so.
  void find_updating_loops(const passes::DefUse& def_use, Node& construct, bool may_launch,
                           std::vector<UpdatingLoop>& found) const {
    if (construct.op == Op::If && def_use.definition(construct.operands[0], Op::RunsOn) != nullptr)
      return;
    if (construct.op == Op::Loop)
      may_launch = contains(construct, Op::ParallelFor) || contains(construct, Op::Library);
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end() && may_launch; ++node) {
        std::vector<IndexedUpdate> updates = updates_in(def_use, *node);
        if (!updates.empty()) {
          found.push_back({&region, node, std::move(updates)});
        } else if (node->op != Op::ParallelFor) {
          find_updating_loops(def_use, *node, may_launch, found);
        }
      }
    }
  }

  bool only_shares(Node& node) const {
    return node.op == Op::Loop && node.site != 0 && obstacle(node) == Reason::SharesElements;
  }

  // Those that keep the loop serial, or a loop within it if it is parallel. Empty if anything else
  // does so too.
  std::vector<IndexedUpdate> updates_in(const passes::DefUse& def_use, Node& loop) const {
    const bool is_parallel = loop.op == Op::ParallelFor && loop.results.empty() &&
                             f_.equals(loop.operands[1], 1) && !contains(loop, Op::Print) &&
                             !contains(loop, Op::RunsOn) && !contains(loop, Op::Library);
    if (!is_parallel && (!only_shares(loop) || contains(loop, Op::RunsOn))) return {};
    std::set<Value> shared;
    std::map<const Node*, Value> serial;  // With their trip counts.
    walk(loop, [&](Node& node) {
      if (!only_shares(node) || (is_parallel && !serial.empty())) return;
      serial[&node] = trip_count_of(node);
      if (&node != &loop && !is_parallel) return;
      for (const Value array : shared_arrays(node)) shared.insert(array);
    });
    const Values outer = free_values(f_, loop);
    const auto is_outer = [&](Value value) {
      return f_.is_constant(value) || std::count(outer.begin(), outer.end(), value) != 0;
    };
    const auto is_rectangular = [&](const IndexedUpdate& update) {
      const Node* inner = update.inner_loop;
      if (inner == nullptr) return true;
      if (inner->op == Op::ParallelFor)
        return is_outer(inner->operands[0]) && f_.equals(inner->operands[1], 1);
      const Values own = shared_arrays(*inner);
      return serial.count(inner) != 0 && is_outer(serial[inner]) &&
             std::all_of(own.begin(), own.end(), [&](Value a) { return shared.count(a) != 0; });
    };
    std::vector<IndexedUpdate> updates;
    for (const Value array : shared) {
      if (!is_outer(array)) return {};
      const std::vector<IndexedUpdate> own = find_indexed_updates(f_, def_use, loop, array);
      if (own.empty() || !std::all_of(own.begin(), own.end(), is_rectangular)) return {};
      updates.insert(updates.end(), own.begin(), own.end());
    }
    return updates;
  }

  const Values* operands_of(Value value, Op op) const {
    const auto found = operations_.find(value);
    return found != operations_.end() && found->second.first == op ? &found->second.second
                                                                   : nullptr;
  }

  // The `if` that ends the loop when its count is reached, if that is the first thing it does.
  Region::iterator find_test(Node& loop) const {
    Region& body = loop.regions[0];
    const auto test =
        std::find_if(body.begin(), body.end(), [](const Node& node) { return !is_pure(node.op); });
    const Values* compared =
        test->op == Op::If ? operands_of(test->operands[0], Op::Less) : nullptr;
    const bool is_it = compared != nullptr && (*compared)[0] == loop.parameters[0] &&
                       test->regions[0].size() == 1 &&
                       std::all_of(test->regions[1].begin(), std::prev(test->regions[1].end()),
                                   [](const Node& node) { return node.op == Op::Free; }) &&
                       passes::ends_in_exit(test->regions[0], *test) &&
                       passes::ends_in_exit(test->regions[1], loop);
    return is_it ? test : body.end();
  }

  // Whether it is a counted loop that only its test can leave.
  bool runs_its_count(Node& loop) const {
    Region& body = loop.regions[0];
    if (loop.role != Role::Counted || loop.parameters.empty() || body.back().op != Op::Next)
      return false;
    const auto test = find_test(loop);
    return test != body.end() &&
           std::none_of(std::next(test), std::prev(body.end()),
                        [](const Node& node) { return passes::effects_of(node).escapes; });
  }

  std::optional<Reason> obstacle(Node& loop) const {
    if (contains(loop, Op::Draw)) return Reason::Draws;
    if (loop.role != Role::Counted) return Reason::Unbounded;
    if (loop.parameters.size() != 1 || !loop.results.empty()) return Reason::CarriesValue;
    if (!runs_its_count(loop)) return Reason::LeavesEarly;
    if (contains(loop, Op::Print)) return Reason::Prints;
    if (contains_in_task(loop, Op::Library, placement_)) return Reason::CallsLibrary;
    if (!shared_arrays(loop).empty()) return Reason::SharesElements;
    return std::nullopt;
  }

  Values shared_arrays(const Node& loop) const {
    Values shared;
    for (const Value array : free_values(f_, loop)) {
      if (f_.type(array) == Type::Pointer && !is_private(loop, array)) shared.push_back(array);
    }
    return shared;
  }

  // Whether each iteration has its own elements of the array, if any iteration writes to it.
  bool is_private(const Node& loop, Value array) const {
    bool is_written = false;
    bool is_opaque = false;
    Values offsets;
    Values stored;
    walk(loop, [&](const Node& node) {
      // It is freed only as the loop ends.
      if (node.op == Op::Free || std::count(node.operands.begin(), node.operands.end(), array) == 0)
        return;
      const bool is_access = node.op == Op::Load || node.op == Op::Store;
      is_access ? offsets.push_back(node.operands[1]) : void(is_opaque = true);
      if (node.op == Op::Store) stored.push_back(node.operands[1]);
      is_written = is_written || (node.op != Op::Load && node.op != Op::MoveOrCopy);
    });
    if (!is_written || is_opaque) return !is_written;

    std::set<Value> inner;
    walk(loop, [&](const Node& node) {
      inner.insert(node.results.begin(), node.results.end());
      inner.insert(node.parameters.begin(), node.parameters.end());
    });
    // A load from a line that the loop does not write, such as the row before, is no obstacle.
    const auto is_unwritten = [&](Value offset) {
      return std::all_of(stored.begin(), stored.end(),
                         [&](Value other) { return are_in_other_lines(offset, other, inner); });
    };
    offsets.erase(std::remove_if(offsets.begin(), offsets.end(), is_unwritten), offsets.end());
    const auto identifies_iteration = [&](const AffineForm& form) {
      const auto is_counter = [&](const auto& term) { return term.first == loop.parameters[0]; };
      const auto is_affine = [&](const auto& term) {
        return is_counter(term) || inner.count(term.first) == 0;
      };
      return std::any_of(form.terms.begin(), form.terms.end(), is_counter) &&
             std::all_of(form.terms.begin(), form.terms.end(), is_affine);
    };
    // A path picks the row or the column, and within a column perhaps again.
    for (const std::vector<int>& path : {std::vector<int>{}, {0}, {1}, {1, 0}, {1, 1}}) {
      std::optional<std::pair<AffineForm, Values>> agreed;
      const auto agrees = [&](Value offset) {
        Values extents;
        for (const int axis : path) {
          const Values* split = operands_of(offset, Op::Offset);
          if (split == nullptr || inner.count((*split)[2]) != 0) return false;
          extents.push_back((*split)[2]);
          offset = (*split)[axis];
        }
        const std::pair key(forms_[offset], extents);
        if (!agreed) agreed = key;
        return identifies_iteration(key.first) && key == *agreed;
      };
      if (std::all_of(offsets.begin(), offsets.end(), agrees)) return true;
    }
    // In `m[i, j]` and `m[j, i]` with j <= i, the greater subscript is `i` and the lesser is `j`.
    for (const int sign : {1, -1}) {
      std::optional<std::pair<AffineForm, Value>> agreed;
      const auto agrees = [&](Value offset) {
        const Values* split = operands_of(offset, Op::Offset);
        if (split == nullptr || inner.count((*split)[2]) != 0) return false;
        AffineForm extreme = forms_[(*split)[0]];
        const AffineForm gap = AffineForm{}.plus(extreme.minus(forms_[(*split)[1]]), sign);
        if (!is_never_negative(gap)) {
          if (!is_never_negative(AffineForm{}.minus(gap))) return false;
          extreme = forms_[(*split)[1]];
        }
        const std::pair key(extreme, (*split)[2]);
        if (!agreed) agreed = key;
        return identifies_iteration(extreme) && key == *agreed;
      };
      if (std::all_of(offsets.begin(), offsets.end(), agrees)) return true;
    }
    return false;
  }

  // Whether two offsets are in rows or columns that differ, and that no `inner` value affects.
  bool are_in_other_lines(Value one, Value other, const std::set<Value>& inner) const {
    const Values* a = operands_of(one, Op::Offset);
    const Values* b = operands_of(other, Op::Offset);
    if (a == nullptr || b == nullptr || (*a)[2] != (*b)[2] || inner.count((*a)[2]) != 0)
      return false;
    const auto differs = [&](int axis) {
      const AffineForm line = forms_[(*a)[axis]];
      const AffineForm gap = line.minus(forms_[(*b)[axis]]);
      return gap.terms.empty() && gap.constant != 0 &&
             std::none_of(line.terms.begin(), line.terms.end(),
                          [&](const auto& term) { return inner.count(term.first) != 0; });
    };
    return differs(0) || differs(1);
  }

  // Puts each counter in turn at the end of its range at which the form is least.
  bool is_never_negative(const AffineForm& form, int depth = 3) const {
    if (form.terms.empty()) return form.constant >= 0;
    return depth > 0 && std::any_of(form.terms.begin(), form.terms.end(), [&](const auto& term) {
             const auto trip_count = trip_counts_.find(term.first);
             if (trip_count == trip_counts_.end()) return false;
             AffineForm least = form.minus({{term}, 0});
             if (term.second < 0)
               least = least.plus(forms_[trip_count->second].minus({{}, 1}), term.second);
             return is_never_negative(least, depth - 1);
           });
  }

  Value trip_count_of(Node& loop) const {
    return (*operands_of(find_test(loop)->operands[0], Op::Less))[1];
  }

  void move_frees_out(Region& region, Region::iterator loop) const {
    Region& frees = find_test(*loop)->regions[1];
    region.splice(std::next(loop), frees, frees.begin(), std::prev(frees.end()));
  }

  void convert(Region& region, Region::iterator loop) {
    Region& body = loop->regions[0];
    const auto test = find_test(*loop);
    Builder before(f_, region, loop);
    const Value trip_count = trip_count_of(*loop);
    move_frees_out(region, loop);
    loop->op = Op::ParallelFor;
    loop->role = Role::Usual;
    loop->operands = {trip_count, i64(before, 1)};
    loop->parameters.push_back(f_.add_value(Type::Int64));
    loop->attribute = OriginId{static_cast<int>(f_.origins.size())};
    f_.origins.push_back({loop->site});
    body.erase(test);
    body.pop_back();
    Builder(f_, body).exit(loop->label);
  }

  Function& f_;
  const Placement placement_;
  passes::AffineForms forms_;
  std::map<Value, std::pair<Op, Values>> operations_;
  std::map<Value, Value> trip_counts_;  // By counter, for those that start at 0.
};

}  // namespace

void parallelise_loops(Function& function, Job& job) {
  Paralleliser paralleliser(function, job.options.placement);
  std::vector<SerialLoop>& serial = job.plan.serial_loops = paralleliser.run();
  if (job.options.placement != Placement::Cpu && !serial.empty()) {
    const std::set<int> sites = paralleliser.convert_updating_loops();
    const auto is_converted = [&](const SerialLoop& loop) { return sites.count(loop.site) != 0; };
    serial.erase(std::remove_if(serial.begin(), serial.end(), is_converted), serial.end());
  }
  if (job.options.reorders)
    paralleliser.distribute_loops(job, passes::DefUse(function), function.body);
}

}  // namespace gk::array_passes
