#include "analysis/invariants.h"

#include "analysis/effects.h"
#include "ir/interrupt.h"
#include "ir/rewrite.h"

namespace gk::passes {

using namespace ir;

std::vector<NodePosition> LoopInvariants::find(Node& loop, const Filter& may_move,
                                               bool follows_control) {
  poll();
  marks_.resize(f_.value_count());
  ++mark_;
  for (const Value parameter : loop.parameters) marks_[parameter.id] = mark_;
  std::vector<NodePosition> found;
  find_in(loop.regions[0], may_move, follows_control, found);
  return found;
}

void LoopInvariants::find_in(Region& region, const Filter& may_move, bool always_runs,
                             std::vector<NodePosition>& found) {
  bool is_past_test = false;
  for (auto node = region.begin(); node != std::prev(region.end()); ++node) {
    if (may_move(*node, always_runs) &&
        !uses_any(*node, [&](Value value) { return varies(value); })) {
      found.push_back({&region, node});
      continue;
    }
    for (const Value value : node->results) marks_[value.id] = mark_;
    // The first exit on a varying condition is the loop's test. Any other exit may be there to
    // protect the code that follows it.
    if (always_runs && effects_of(*node).escapes)
      always_runs =
          !std::exchange(is_past_test, true) && node->op == Op::If && varies(node->operands[0]);
    if (node->op != Op::If && node->op != Op::Block) continue;
    for (Region& arm : node->regions) find_in(arm, may_move, false, found);
  }
  Node& last = region.back();
  if (last.op != Op::If && last.op != Op::Block) return;
  for (Region& arm : last.regions) find_in(arm, may_move, false, found);
}

}  // namespace gk::passes
