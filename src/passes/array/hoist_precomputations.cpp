// Work that only makes later work faster, such as building a hash table, may not pay for one use
// and yet pay for a whole loop. If it is loop-invariant, it is done once before the loop.
//
//   loop {                                      %t = if 8 < %trips { build %table } else { none }
//     %t = if false { build %table }      =>    loop { look %x up in %t }
//          else { none }
//     look %x up in %t
//   }
//
// Such an `if` has the role Precomputed. Its first arm cannot fail, and the code after it gives the
// same results with either arm, so it may move out of branches too.
#include <algorithm>

#include "analysis/counted_loop.h"
#include "analysis/invariants.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// Building a hash table costs about as much as this many linear searches.
constexpr std::int64_t kUsesToRepay = 8;

bool is_precomputation(const Node& node) { return node.role == Role::Precomputed; }

// True if that cannot be told before the loop.
Value repeats_often(Function& f, Region& outside, Region::iterator loop) {
  Builder b(f, outside, loop);
  const Value trips = loop->op == Op::ParallelFor ? b.mul(loop->operands[0], loop->operands[1])
                                                  : passes::max_trip_count(*loop);
  const Values given = free_values(f, *loop);
  const bool is_known = trips && (loop->op == Op::ParallelFor || f.is_constant(trips) ||
                                  std::find(given.begin(), given.end(), trips) != given.end());
  return is_known ? b.less(b.like(trips, kUsesToRepay), trips) : f.boolean(true);
}

void hoist_from(Function& f, Region& outside, Region::iterator loop) {
  if (!contains(*loop, is_precomputation)) return;
  const Value repays = repeats_often(f, outside, loop);
  // A condition that varies must not hold its branch in the loop.
  std::map<Node*, Value> conditions;
  walk(*loop, [&](Node& node) {
    if (is_precomputation(node))
      conditions[&node] = std::exchange(node.operands[0], f.boolean(true));
  });
  const auto may_move = [&](const Node& node, bool) {
    return is_precomputation(node) || is_speculable(node, *loop);
  };
  for (const auto& [region, node] : passes::LoopInvariants(f).find(*loop, may_move)) {
    outside.splice(loop, *region, node);
    const auto condition = conditions.find(&*node);
    if (condition != conditions.end())
      condition->second = f.equals(condition->second, 0) ? repays : f.boolean(true);
  }
  for (const auto& [node, condition] : conditions) node->operands[0] = condition;
}

}  // namespace

bool hoist_precomputations(Function& function) {
  if (!contains(function.body, is_precomputation)) return false;
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (node->op == Op::Loop || node->op == Op::ParallelFor) hoist_from(function, region, node);
  });
  walk(function.body, [](Node& node) {
    if (is_precomputation(node)) node.role = Role::Usual;
  });
  return true;
}

}  // namespace gk::array_passes
