// The histograms of one `parallel_for`, gathered by the bin that an iteration goes to.
#pragma once

#include <vector>

#include "passes/array/monoid.h"

namespace gk::array_passes {

// Histograms that have the same bins. A bin's state is their states, end to end.
class Grouping {
 public:
  // One state, and the histograms that are its results. A sum and its residue share one.
  struct Accumulator {
    std::vector<const Node*> histograms;
    Operator op;        // A count is an i32, so no state may take in more than 2^31 - 1 iterations.
    std::size_t first;  // Where its numbers are in the state.
    std::size_t size;
    Value constant;  // What every iteration that has a bin adds, if that is a constant.

    Values numbers_of(const Values& state) const;
  };

  // What one iteration adds.
  struct Item {
    Value has_bin;
    Value bin;      // 0 if it has none.
    Values values;  // One for each accumulator.
  };

  static std::vector<Grouping> all_in(Function& function, const Node& loop);

  Value bins;
  std::vector<Accumulator> accumulators;
  Values neutral;
  std::map<const Node*, Value> totals;  // The array of each histogram's results.

  // Whether the order of the iterations makes no difference to any bit.
  bool is_exact() const;
  std::int64_t state_bytes(const Function& function) const;

  // `cloner` has copied the rest of the iteration.
  Item item(Builder& b, Cloner& cloner, Value is_in_range) const;
  Values single(const Values& values) const;
  Values combine(Builder& b, const Values& earlier, const Values& later) const;

  void make_totals(Builder& b);
  void store_totals(Builder& b, Value bin, const Values& state) const;
  // Gives every bin the totals of an empty one.
  void clear_totals(Builder& b, int site) const;
};

// The histogram's result from an accumulator's numbers, with this monoid's reading of them.
Value total_of(Builder& b, const Node& histogram, Monoid monoid, const Values& numbers);

}  // namespace gk::array_passes
