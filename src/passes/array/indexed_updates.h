// Loops that update an array at computed positions, and use it in no other way. On a GPU they are
// histograms, whose totals a second loop applies to the array.
//
//   for (i in 1:n)                      %h = parallel_for %i < %n { histogram add %g[%i], 1 }
//     s[g[i]] <- s[g[i]] + 1      =>    parallel_for %b < length(%s) { %s[%b] += %h[%b] }
//
// The result has R's bits. So doubles take a single term that does not vary, unless fast-math lets
// their sums be reordered.
#pragma once

#include <vector>

#include "analysis/def_use.h"
#include "passes/array/parallel_for.h"

namespace gk::array_passes {

struct IndexedUpdate {
  enum class Kind : std::uint8_t {
    Add,        // Of doubles.
    Subtract,   // Of doubles.
    Increment,  // R's addition of a positive constant to an integer.
    Assign      // The last one wins.
  };
  Kind kind = Kind::Assign;
  const Node* store = nullptr;
  Value term;                        // What it adds, subtracts or assigns.
  Value length;                      // Of the array.
  const Node* inner_loop = nullptr;  // Between the store and the loop, if there is one.
  bool is_conditional = false;
  bool only_counts = false;  // It always adds or subtracts the same term.
  const Node* overflow_warning = nullptr;
  std::vector<const Node*> reading;  // The nodes that fetch the old element and combine it.
};

// Empty unless they account for every use of the array in the loop.
std::vector<IndexedUpdate> find_indexed_updates(const Function& function,
                                                const passes::DefUse& def_use, const Node& loop,
                                                Value array);

// The loop and the updates' inner loops are `parallel_for`s, but for the updates. `original` is the
// code that they were made from, which runs instead where a GPU would not be quicker.
void lower_indexed_updates(Function& function, Region& region, Region::iterator loop,
                           const std::vector<IndexedUpdate>& updates, Node original);

}  // namespace gk::array_passes
