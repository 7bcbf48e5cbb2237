#include "passes/array/independent_slice.h"

#include <algorithm>

#include "analysis/cost.h"
#include "analysis/effects.h"

namespace gk::array_passes {
namespace {

constexpr double kMaxRecomputedWork = 2;

class Slicer {
 public:
  Slicer(Function& function, const passes::DefUse& def_use, const Node& loop, const Node& test)
      : f_(function), def_use_(def_use), loop_(loop), test_(test) {
    walk(loop, [&](const Node& node) {
      for (const Value value : node.parameters) inside_.insert(value.id);
      for (const Value value : node.results) inside_.insert(value.id);
    });
    walk(loop, [&](const Node& node) {
      if (node.op == Op::Load || node.op == Op::MoveOrCopy || node.op == Op::Free) return;
      for (const Value value : node.operands) {
        if (is_array(value) && !inside_.contains(value.id)) carried_.insert(value);
      }
    });
    carried_.insert(std::next(loop.parameters.begin()), loop.parameters.end());
  }

  // An array that cannot be handed over makes its maker serial, and so perhaps other nodes.
  IndependentSlice run() {
    for (std::size_t known = 0;; known = must_be_serial_.size()) {
      slice_ = {};
      serial_ = carried_;
      parallel_scalars_.clear();
      recomputed_ = {{loop_.parameters[0], 0}};
      may_have_failed_ = may_have_jumped_ = false;
      visit(loop_.regions[0]);
      if (must_be_serial_.size() == known) break;
    }
    slice_.inside = std::move(inside_);
    return std::move(slice_);
  }

 private:
  bool is_array(Value value) const { return f_.type(value) == Type::Pointer; }

  void visit(const Region& region) {
    std::map<Value, const Node*> made;  // The parallel side's arrays, with their makers.
    for (const Node& node : region) {
      if (&node == &test_) continue;
      const Side side = slice_.sides[&node] = choose_side(node, &node == &region.back());
      if (side == Side::Both) continue;
      if (side == Side::Parallel) {
        for (const Value result : node.results) {
          is_array(result) ? void(made[result] = &node) : void(parallel_scalars_.insert(result));
        }
        continue;
      }
      for (const Value value : free_values(f_, node)) {
        const auto maker = made.find(value);
        if (maker == made.end()) continue;
        if (!hand_over(region, node, value)) must_be_serial_.insert(maker->second);
        made.erase(maker);
      }
      if (side == Side::Split) {
        need(node.operands);
        for (const Region& inner : node.regions) visit(inner);
      } else {
        need(free_values(f_, node));
        const passes::Effects does = passes::effects_of(node);
        may_have_failed_ = may_have_failed_ || does.fails;
        may_have_jumped_ = may_have_jumped_ || (does.escapes && !is_jump(node.op));
      }
      for (const Value result : node.results) serial_.insert(result);
    }
  }

  void need(const Values& values) {
    for (const Value value : values) {
      if (parallel_scalars_.count(value) != 0) slice_.scalars.insert(value);
    }
  }

  Side choose_side(const Node& node, bool ends_region) {
    if (node.op == Op::Fail && !may_have_jumped_) return Side::Split;
    if (may_have_jumped_ || is_jump(node.op) || node.op == Op::RunsOn ||
        must_be_serial_.count(&node) != 0)
      return Side::Serial;
    const auto is_serial = [&](Value value) { return serial_.count(value) != 0; };
    const auto needs_host = [](const Node& inner) {
      return inner.op == Op::Library || inner.op == Op::Call || inner.op == Op::Return;
    };
    // A check of the serial side may be what makes a later access safe, or a later loop end.
    const auto is_guarded = [&](const Node& inner) {
      return may_have_failed_ && !is_pure(inner.op) && inner.op != Op::If &&
             inner.op != Op::Block && inner.op != Op::Exit && inner.op != Op::Free;
    };
    if (!uses_any(node, is_serial) && !contains(node, needs_host) && !contains(node, is_guarded) &&
        !ends_region && !passes::effects_of(node).escapes)
      return is_recomputed(node) ? Side::Both : Side::Parallel;
    const bool splits = (node.op == Op::If || node.op == Op::Block) &&
                        std::none_of(node.operands.begin(), node.operands.end(), is_serial);
    return splits ? Side::Split : Side::Serial;
  }

  bool is_recomputed(const Node& node) {
    if (info(node.op).effect != Effect::None && node.op != Op::Load) return false;
    double work = passes::op_cost(f_, node).work;
    for (const Value operand : node.operands) {
      if (!inside_.contains(operand.id)) continue;
      const auto found = recomputed_.find(operand);
      if (found == recomputed_.end()) return false;
      work += found->second;
    }
    if (work <= kMaxRecomputedWork) recomputed_[node.result()] = work;
    return work <= kMaxRecomputedWork;
  }

  // From this node on, the array may only be read and freed.
  bool hand_over(const Region& region, const Node& first, Value array) {
    serial_.insert(array);
    const auto takes = [&](const Node& node) {
      return node.op != Op::Load && node.op != Op::Free &&
             std::count(node.operands.begin(), node.operands.end(), array) != 0;
    };
    auto node = std::find_if(region.begin(), region.end(),
                             [&](const Node& other) { return &other == &first; });
    for (; node != region.end(); ++node) {
      if (contains(*node, takes)) return false;
    }
    const Value length = invariant_length(array);
    if (!length || !f_[array].array.element) return false;
    slice_.arrays[array] = length;
    slice_.hand_overs.emplace(&first, array);
    return true;
  }

  // No value, unless the array has one length on all paths and in all iterations.
  Value invariant_length(Value array) const {
    std::set<Value> lengths;
    std::set<Value> seen;
    for (Values pending = {array}; !pending.empty();) {
      const Value source = pending.back();
      pending.pop_back();
      if (!seen.insert(source).second) continue;
      if (!inside_.contains(source.id)) return {};
      const Node& node = *def_use_.definition(source);
      if (node.op == Op::New || node.op == Op::MoveOrCopy) {
        lengths.insert(node.operands.back());
      } else if (node.op == Op::Elements) {
        lengths.insert(f_.integer(Type::Int64, static_cast<std::int64_t>(node.operands.size())));
      } else if (is_construct(node.op) && node.op != Op::ParallelFor) {
        for (const Value earlier : def_use_.sources(source)) pending.push_back(earlier);
      } else {
        return {};
      }
    }
    const bool is_known = lengths.size() == 1 && !inside_.contains(lengths.begin()->id);
    return is_known ? *lengths.begin() : Value{};
  }

  Function& f_;
  const passes::DefUse& def_use_;
  const Node& loop_;
  const Node& test_;
  IdSet inside_;
  std::set<Value> carried_;  // With the arrays from outside that the loop may change.
  std::set<const Node*> must_be_serial_;

  IndependentSlice slice_;
  std::set<Value> parallel_scalars_;
  std::set<Value> serial_;
  std::map<Value, double> recomputed_;  // With the work of each.
  // Of the serial side, so far in the iteration.
  bool may_have_failed_ = false;
  bool may_have_jumped_ = false;
};

}  // namespace

IndependentSlice find_independent_slice(Function& function, const passes::DefUse& def_use,
                                        const Node& loop, const Node& test) {
  return Slicer(function, def_use, loop, test).run();
}

}  // namespace gk::array_passes
