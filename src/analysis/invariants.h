// Finds the loop-invariant nodes of a loop, for the passes that hoist them.
#pragma once

#include <functional>
#include <vector>

#include "ir/ir.h"

namespace gk::passes {

struct NodePosition {
  ir::Region* region;
  ir::Region::iterator node;
};

// One object serves all the loops of a function, one after another.
class LoopInvariants {
 public:
  // Says whether a node whose operands are invariant may leave the loop. `always_runs` is true if
  // each iteration that passes the loop's own test comes to the node.
  using Filter = std::function<bool(const ir::Node& node, bool always_runs)>;

  explicit LoopInvariants(const ir::Function& function) : f_(function) {}

  // Gives the nodes that can move to just before the loop, in program order. It looks into
  // branches, but not into inner loops, which should have had their turn. Following the control
  // flow takes time, so without `follows_control`, `always_runs` is always false.
  std::vector<NodePosition> find(ir::Node& loop, const Filter& may_move,
                                 bool follows_control = false);

  // Whether the value is defined by the latest loop, or by a node that must stay in it.
  bool varies(ir::Value value) const { return marks_[value.id] == mark_; }

 private:
  void find_in(ir::Region& region, const Filter& may_move, bool always_runs,
               std::vector<NodePosition>& found);

  const ir::Function& f_;
  std::vector<int> marks_;  // By value: the last loop in which it was found to vary.
  int mark_ = 0;
};

}  // namespace gk::passes
