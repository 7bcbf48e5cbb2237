// What the handlers of worklist programs share. ir/worklist.h describes the IR that they make.
#pragma once

#include "front/eval/lowering.h"
#include "ir/worklist.h"

namespace gk::front {

// The kernel that is being invoked.
struct Invocation {
  enum class Reduce : std::uint8_t { None, Any, All, Sum, Min, Max };

  Reduce reduce = Reduce::None;
  Join* iteration = nullptr;  // Where the innermost `forAll` goes on to its next iteration.
  Join* end = nullptr;        // Where the kernel ends.
  ir::Node* outer_loop = nullptr;
  ir::Value position;  // In the outer `forAll`, from 0.
  int outer_loops = 0;
  bool has_exclusive = false;  // In the outer `forAll`.
  bool holds_lock = false;
};

// The variable of a loop over a node's edges, whose bounds were checked before the loop.
struct KnownEdge {
  ir::Value targets;  // The graph's array of them.
  ir::Value offset;
  Scalar source;
};

struct WorklistState {
  bool is_program = false;  // Otherwise it is a plain kernel, which can only read graphs.
  Invocation* invocation = nullptr;
  bool last_popped = false;               // Whether the latest kernel read the worklist.
  std::map<ir::Value, KnownEdge> ranges;  // By the `first` of the sequence.
  std::map<ir::Value, KnownEdge> edges;   // By the variable's number.
  // For the length of `graphNodes()`, the graph's offsets.
  std::map<ir::Value, ir::Value> node_offsets;
};

WorklistState& worklist_state(Lowering& cx);

// Refuses outside a kernel that is being invoked.
Invocation& invocation(Lowering& cx, const Call& call);

// Gives the code a place in a grid that is the same on every device, which keys its random draws.
void place_in_grid(Lowering& cx, ir::Node& code, ir::Value position, int loop);

// The element of a loop's sequence. An edge is added to `edges`, so that it is not checked again.
Scalar loop_element(Lowering& cx, const Value& iterable, ir::Value position);

}  // namespace gk::front
