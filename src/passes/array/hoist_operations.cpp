// A read relies on the checks before it, which have the same operands and so move with it. That
// holds only until ranges have removed checks, so whole operations move before then.
#include <algorithm>
#include <unordered_set>
#include <utility>

#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

bool is_movable(const Node& node, bool moves_operations) {
  if (info(node.op).effect == Effect::None) return true;
  if (!moves_operations || is_yield(node.op) || is_jump(node.op) || node.op == Op::Scan ||
      node.op == Op::Warn || node.role == Role::Placed) {
    return false;
  }
  const Effects does = effects_of(node);
  return !does.acts && !does.loads && !does.escapes;
}

bool may_not_end(const Node& code) {
  return contains(
      code, [](const Node& node) { return node.op == Op::Loop && node.role != Role::Counted; });
}

class Hoister {
 public:
  Hoister(Function& function, Region& outside, Region::iterator loop, std::set<int>* moved_sites)
      : f_(function), outside_(outside), loop_(loop), moved_sites_(moved_sites) {
    for (const Value parameter : loop->parameters) varying_.insert(parameter.id);
  }

  void run() {
    find_in(loop_->regions[0], moved_sites_ != nullptr);
    // An `own` stays with what consumes it.
    std::unordered_set<int> used;
    for (const auto& [region, node] : steady_) {
      for (const Value value : free_values(f_, *node)) used.insert(value.id);
    }
    for (const auto& [region, node] : steady_) {
      if (node->op == Op::MoveOrCopy && used.count(node->result().id) == 0) continue;
      outside_.splice(loop_, *region, node);
      if (may_not_end(*node)) only_if_there_are_rounds(node);
      walk(*node, [&](const Node& inner) {
        if (inner.op == Op::Check || inner.op == Op::Fail || inner.op == Op::Warn)
          moved_sites_->insert(inner.site);
      });
    }
  }

 private:
  void find_in(Region& region, bool moves_operations) {
    bool is_past_test = false;
    for (auto node = region.begin(); node != region.end(); ++node) {
      if (std::next(node) == region.end()) moves_operations = false;  // It ends the region.
      // Once for all the rounds of an `over` is little, even if no round would have asked.
      const bool is_repaid =
          loop_->op == Op::ParallelFor && (node->op == Op::Math || node->op == Op::Sqrt);
      if ((is_repaid || is_movable(*node, moves_operations)) && is_steady(*node) &&
          can_be_guarded(*node)) {
        steady_.emplace_back(&region, node);
        continue;
      }
      for (const Value value : node->results) varying_.insert(value.id);
      // A way out may be there to keep the loop from what follows, but for its usual test.
      if (moves_operations && effects_of(*node).escapes) {
        moves_operations = !std::exchange(is_past_test, true) && node->op == Op::If &&
                           varying_.count(node->operands[0].id) != 0;
      }
      if (node->op != Op::If && node->op != Op::Block) continue;
      for (Region& arm : node->regions) find_in(arm, false);
    }
  }

  // The numbers that must all be positive for there to be a round; none if that cannot be told.
  Values extents() const {
    if (loop_->op == Op::ParallelFor) return loop_->operands;
    const Value rounds = most_rounds(*loop_);
    return rounds ? Values{rounds} : Values{};
  }

  bool can_be_guarded(const Node& node) const {
    const auto is_array = [&](Value value) { return f_.type(value) == Type::Pointer; };
    const auto varies = [&](Value value) { return varying_.count(value.id) != 0; };
    return !may_not_end(node) ||
           (!extents_.empty() && std::none_of(extents_.begin(), extents_.end(), varies) &&
            std::none_of(node.results.begin(), node.results.end(), is_array));
  }

  void only_if_there_are_rounds(Region::iterator node) {
    Builder b(f_, outside_, loop_);
    Value has_rounds = f_.boolean(true);
    for (const Value extent : extents_)
      has_rounds = b.and_(has_rounds, b.less(b.like(extent, 0), extent));
    Node& guard = b.construct(Op::If, {has_rounds});
    guard.results = std::exchange(node->results, values_like(f_, node->results));
    guard.regions[0].splice(guard.regions[0].end(), outside_, node);
    Builder(f_, guard.regions[0]).exit(guard.label, node->results);
    Values zeros;
    for (const Value result : guard.results) zeros.push_back(b.like(result, 0));
    Builder(f_, guard.regions[1]).exit(guard.label, zeros);
  }

  bool is_steady(const Node& node) const {
    const Values used = free_values(f_, node);
    return std::none_of(used.begin(), used.end(),
                        [&](Value value) { return varying_.count(value.id) != 0; });
  }

  Function& f_;
  Region& outside_;
  const Region::iterator loop_;
  std::set<int>* const moved_sites_;
  const Values extents_ = extents();
  std::unordered_set<int> varying_;
  std::vector<std::pair<Region*, Region::iterator>> steady_;
};

}  // namespace

void hoist_operations(Function& function, std::set<int>* moved_sites) {
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (node->op == Op::Loop || node->op == Op::ParallelFor)
      Hoister(function, region, node, moved_sites).run();
  });
}

}  // namespace gk::array_passes
