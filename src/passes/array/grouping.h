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

    Values numbers_of(const Values& state) const;
  };

  // What one iteration adds.
  struct Item {
    Value has_bin;
    Value bin;
    Values values;  // One for each accumulator.
  };
  using Items = std::vector<Item>;

  static std::vector<Grouping> all_in(Function& function, const Node& loop);

  const Node* loop = nullptr;
  Value bins;
  std::vector<Accumulator> accumulators;
  Values neutral;
  std::map<const Node*, Value> totals;  // The array of each histogram's results.

  Value iterations() const { return loop->operands[0]; }
  int site() const { return loop->site; }
  // Whether the order of the iterations makes no difference to any bit.
  bool is_exact() const;
  std::int64_t state_bytes(const Function& function) const;

  // A copy of the loop's body, which has no effect but its checks and warnings.
  Item run_iteration(Builder& b, Value iteration) const;
  Values single(const Values& values) const;
  Values combine(Builder& b, const Values& earlier, const Values& later) const;
  // Finishes a loop whose iterations each have a state, and gives their total.
  Values reduce(Builder& b, ParallelForBuilder& parts, const Values& state) const;

  void make_totals(Builder& b);
  void store_totals(Builder& b, Value bin, const Values& state) const;
};

// The histogram's result from an accumulator's numbers.
Value total_of(Builder& b, const Node& histogram, const Values& numbers);

}  // namespace gk::array_passes
