// Loop-invariant code motion of whole array operations, with their checks.
//
//   for (k in 1:n)                      m <- mean(x)
//     y[k] <- y[k] - mean(x)      =>    for (k in 1:n) y[k] <- y[k] - m
//
// A hoisted check may fail where R would not have come to it, so the plan lists its site. A read
// relies on the checks before it, which have the same operands and so move with it. That holds only
// until ranges have removed checks, so this pass comes before fold_ranges.
#include <algorithm>

#include "analysis/counted_loop.h"
#include "analysis/effects.h"
#include "analysis/invariants.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

bool is_self_contained(const Node& node) {
  if (is_yield(node.op) || node.op == Op::Scan || node.op == Op::Warn || node.role == Role::Placed)
    return false;
  if (node.role == Role::Precomputed) return false;  // hoist_precomputations decides if it pays.
  const passes::Effects does = passes::effects_of(node);
  return !does.acts && !does.loads && !does.escapes;
}

// The numbers that must all be positive for the loop to run; none if that cannot be told.
Values extents_of(const Node& loop) {
  if (loop.op == Op::ParallelFor) return loop.operands;
  const Value trip_count = passes::max_trip_count(loop);
  return trip_count ? Values{trip_count} : Values{};
}

void guard_by_extents(Function& f, Region& region, Region::iterator node, const Values& extents) {
  Builder b(f, region, node);
  Value runs = f.boolean(true);
  for (const Value extent : extents) runs = b.and_(runs, b.less(b.like(extent, 0), extent));
  Values zeros;
  for (const Value result : node->results) zeros.push_back(b.like(result, 0));
  run_only_if(b, runs, node, zeros);
}

bool hoist_from(Function& f, passes::LoopInvariants& invariants, Region& outside,
                Region::iterator loop, std::set<int>& moved_sites) {
  const Values extents = extents_of(*loop);
  // What may never end must run only if the loop would have.
  const auto can_be_guarded = [&](const Node& node) {
    const auto is_array = [&](Value value) { return f.type(value) == Type::Pointer; };
    const auto varies = [&](Value value) { return invariants.varies(value); };
    return !extents.empty() && std::none_of(extents.begin(), extents.end(), varies) &&
           std::none_of(node.results.begin(), node.results.end(), is_array);
  };
  const auto may_move = [&](const Node& node, bool always_runs) {
    return is_speculable(node, *loop) || (always_runs && is_self_contained(node) &&
                                          (!passes::may_not_end(node) || can_be_guarded(node)));
  };
  const std::vector<passes::NodePosition> found = invariants.find(*loop, may_move, true);

  IdSet used;
  for (const auto& [region, node] : found) {
    for (const Value value : free_values(f, *node)) used.insert(value.id);
  }
  bool has_changed = false;
  for (const auto& [region, node] : found) {
    // These stay with the node that consumes them. The answer to `runs_on` depends on where it is.
    const bool follows_user = node->op == Op::MoveOrCopy || node->op == Op::RunsOn;
    if (follows_user && !used.contains(node->result().id)) continue;
    has_changed = true;
    outside.splice(loop, *region, node);
    if (passes::may_not_end(*node)) guard_by_extents(f, outside, node, extents);
    walk(*node, [&](const Node& inner) {
      if (inner.op == Op::Check || inner.op == Op::Fail || inner.op == Op::Warn)
        moved_sites.insert(inner.site);
    });
  }
  return has_changed;
}

}  // namespace

bool hoist_operations(Function& function, Job& job) {
  passes::LoopInvariants invariants(function);
  bool has_changed = false;
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (node->op != Op::Loop && node->op != Op::ParallelFor) return;
    has_changed =
        hoist_from(function, invariants, region, node, job.plan.reordered_checks) || has_changed;
  });
  return has_changed;
}

}  // namespace gk::array_passes
