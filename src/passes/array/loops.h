// Turns a `parallel_for` into ordinary loops, for one thread or for a warp.
#pragma once

#include "passes/array/monoid.h"
#include "passes/array/warp.h"

namespace gk::array_passes {

// The running totals of a `parallel_for`: those of its scans, and those that it yields.
class Totals {
 public:
  struct Entry {
    const Node* node;
    Operator op;
    std::size_t first;  // Where its numbers are in the state.
    std::size_t size;
    bool is_shared;  // An earlier entry has the same numbers, and keeps them up to date.
    int stage;       // How many scans must come before it.
    bool is_scan;
  };

  Totals(Function& function, const Node& loop);

  std::vector<Entry> entries;
  Values neutral;  // The state of all of them.
  int stages = 1;  // How many times the loop must run if its chunks run independently.

  const Entry* find(const Node& node) const;
  static Values numbers_of(const Entry& entry, const Values& state);
  static void set_numbers(const Entry& entry, Values& state, const Values& numbers);
};

struct Iterations {
  // The offsets to run, if not all of them.
  Value first;
  Value end;
  // If threads of a warp share the iterations, which of them this is, as an i64.
  Value lane;
  bool are_unrolled = false;  // Their number is a constant, and each is written out.
  Value minus_one{};          // See Operator.
  Lanes lanes{};              // Those threads. A scan needs all 32.
  // Threads past the end repeat the last iteration, stores and all, so that none is masked off.
  bool are_padded = false;
};

// Writes the loops, given the state as they begin. Gives the state as they end.
Values write_loops(Builder& b, const Node& loop, const Totals& totals, const Iterations& iterations,
                   const Values& state);

// Gives the node's results their values, from the state as its loops end.
void set_results(Builder& b, const Node& loop, const Totals& totals, const Values& state,
                 Substitution& results);

// The most numbers that a `parallel_for` inside this one has in its state.
std::int64_t largest_inner_state(Function& function, const Node& nest);

// Replaces the node by its loops.
void lower_parallel_for(Function& function, Region& region, Region::iterator loop,
                        const Iterations& iterations, Substitution& results);

// Makes one long column of the space, dividing where an iteration needs its row or column.
void collapse(Function& function, Region& region, Region::iterator loop);

// Turns a filter into a scan and a store into `array`. Gives the scan.
Node& expand_filter(Function& function, Node& loop, Region::iterator filter, Value array,
                    Substitution& results);
// The same for each filter of the node, into arrays that can hold every iteration.
void expand_filters(Function& function, Region& region, Region::iterator loop,
                    Substitution& results);

}  // namespace gk::array_passes
