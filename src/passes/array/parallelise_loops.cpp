// Automatic parallelisation: a user's `for` loop becomes a `parallel_for` if dependence analysis
// shows that its iterations touch different elements. The plan lists the others, with the reason.
//
//   for (i in 1:n) y[i] <- x[i]^2       =>    parallel_for %i < %n { store %y, %i, ... }
//   for (i in 2:n) y[i] <- y[i - 1]           stays a loop
//
// Owned arrays never overlap, so only the accesses through one pointer need be compared.
#include <algorithm>

#include "analysis/affine.h"
#include "analysis/def_use.h"
#include "analysis/effects.h"
#include "passes/array/choose_methods.h"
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

 private:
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

  std::optional<Reason> obstacle(Node& loop) const {
    if (contains(loop, Op::Draw)) return Reason::Draws;
    if (loop.role != Role::Counted) return Reason::Unbounded;
    if (loop.parameters.size() != 1 || !loop.results.empty()) return Reason::CarriesValue;
    Region& body = loop.regions[0];
    const auto test = find_test(loop);
    if (test == body.end() || body.back().op != Op::Next) return Reason::LeavesEarly;
    for (auto node = std::next(test); node != std::prev(body.end()); ++node) {
      if (passes::effects_of(*node).escapes) return Reason::LeavesEarly;
    }
    if (contains(loop, Op::Print)) return Reason::Prints;
    if (contains_in_task(loop, Op::Library, placement_)) return Reason::CallsLibrary;
    const Values outer = free_values(f_, loop);
    for (const Value array : outer) {
      if (f_.type(array) == Type::Pointer && !is_private(loop, array))
        return Reason::SharesElements;
    }
    return std::nullopt;
  }

  // Whether each iteration has its own elements of the array, if any iteration writes to it.
  bool is_private(const Node& loop, Value array) const {
    bool is_written = false;
    bool is_opaque = false;
    Values offsets;
    walk(loop, [&](const Node& node) {
      if (std::count(node.operands.begin(), node.operands.end(), array) == 0) return;
      const bool is_access = node.op == Op::Load || node.op == Op::Store;
      is_access ? offsets.push_back(node.operands[1]) : void(is_opaque = true);
      is_written = is_written || (node.op != Op::Load && node.op != Op::MoveOrCopy);
    });
    if (!is_written || is_opaque) return !is_written;

    std::set<Value> inner;
    walk(loop, [&](const Node& node) {
      inner.insert(node.results.begin(), node.results.end());
      inner.insert(node.parameters.begin(), node.parameters.end());
    });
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
    return false;
  }

  void convert(Region& region, Region::iterator loop) {
    Region& body = loop->regions[0];
    const auto test = find_test(*loop);
    Builder before(f_, region, loop);
    const Value trip_count = (*operands_of(test->operands[0], Op::Less))[1];
    loop->op = Op::ParallelFor;
    loop->role = Role::Usual;
    loop->operands = {trip_count, i64(before, 1)};
    loop->parameters.push_back(f_.add_value(Type::Int64));
    loop->attribute = OriginId{static_cast<int>(f_.origins.size())};
    f_.origins.push_back({loop->site});
    Region& frees = test->regions[1];
    region.splice(std::next(loop), frees, frees.begin(), std::prev(frees.end()));
    body.erase(test);
    body.pop_back();
    Builder(f_, body).exit(loop->label);
  }

  Function& f_;
  const Placement placement_;
  passes::AffineForms forms_;
  std::map<Value, std::pair<Op, Values>> operations_;
};

}  // namespace

void parallelise_loops(Function& function, Job& job) {
  job.plan.serial_loops = Paralleliser(function, job.options.placement).run();
}

}  // namespace gk::array_passes
