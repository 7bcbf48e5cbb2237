// A read relies on the checks before it, which have the same operands and so move with it. That
// holds only until ranges have removed checks, so whole operations move before then.
#include <algorithm>
#include <unordered_set>

#include "flat/passes.h"

namespace gk::flat {
namespace {

bool is_movable(const Node& node, bool moves_operations) {
  if (info(node.op).effect == Effect::None) return true;
  if (!moves_operations || is_yield(node.op) || is_jump(node.op) || node.op == Op::Scan ||
      node.op == Op::Warn || node.role == Role::Placed) {
    return false;
  }
  const Behaviour does = behaviour(node);
  return !does.acts && !does.loads && !does.escapes;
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
      if (node->op == Op::Own && used.count(node->result().id) == 0) continue;
      outside_.splice(loop_, *region, node);
      walk(*node, [&](const Node& inner) {
        if (inner.op == Op::Check || inner.op == Op::Fail || inner.op == Op::Warn)
          moved_sites_->insert(inner.site);
      });
    }
  }

 private:
  void find_in(Region& region, bool moves_operations) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      // Once for all the rounds of an `over` is little, even if no round would have asked.
      const bool is_repaid =
          loop_->op == Op::Over && (node->op == Op::Math || node->op == Op::Sqrt);
      if ((is_repaid || is_movable(*node, moves_operations)) && is_steady(*node)) {
        steady_.emplace_back(&region, node);
        continue;
      }
      for (const Value value : node->results) varying_.insert(value.id);
      if (node->op != Op::If && node->op != Op::Block) continue;
      for (Region& arm : node->regions) find_in(arm, false);
    }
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
  std::unordered_set<int> varying_;
  std::vector<std::pair<Region*, Region::iterator>> steady_;
};

}  // namespace

void hoist_operations(Function& function, std::set<int>* moved_sites) {
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (node->op == Op::Loop || node->op == Op::Over)
      Hoister(function, region, node, moved_sites).run();
  });
}

}  // namespace gk::flat
