// Program slicing, for distribute_loop.h: which nodes of a counted loop depend, through data or
// control, on no earlier iteration.
#pragma once

#include "analysis/def_use.h"
#include "passes/array/parallel_for.h"

namespace gk::array_passes {

enum class Side : std::uint8_t {
  Serial,
  Parallel,
  Both,  // It is cheaper to compute twice than to store.
  Split  // Control flow through which both sides take one path, each with its own nodes.
};

struct IndependentSlice {
  // Of the nodes that are directly in the loop, or in a construct that is split.
  std::map<const Node*, Side> sides;
  // What the parallel side hands over to the serial side. An array is there with its length.
  std::set<Value> scalars;
  std::map<Value, Value> arrays;
  // The node before which each array is complete, and from which only the serial side uses it.
  std::multimap<const Node*, Value> hand_overs;
  IdSet inside;  // The values that the loop defines.

  Side side_of(const Node& node) const {
    const auto found = sides.find(&node);
    return found != sides.end() ? found->second : Side::Serial;
  }
  bool is_invariant(Value value) const { return !inside.contains(value.id); }
};

// `test` is the `if` that ends the loop.
IndependentSlice find_independent_slice(Function& function, const passes::DefUse& def_use,
                                        const Node& loop, const Node& test);

}  // namespace gk::array_passes
