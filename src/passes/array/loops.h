// From `over` nodes to plain loops, once arrays are memory.
#pragma once

#include "passes/array/monoid.h"

namespace gk::array_passes {

// The running totals of an `over`: those of its scans, and those that it yields.
class Totals {
 public:
  struct Entry {
    const Node* node;
    Operator op;
    std::size_t first;  // Where its numbers are in the state.
    std::size_t size;
    bool is_shared;  // An earlier entry has the same numbers, and keeps them up to date.
    int stage;       // How many scans must come before it.
  };

  Totals(Function& function, const Node& over);

  std::vector<Entry> entries;
  Values neutral;  // The state of all of them.
  int stages = 1;  // The passes that parts which run apart need.

  const Entry* find(const Node& node) const;
  static Values part(const Entry& entry, const Values& state);
  static void set_part(const Entry& entry, Values& state, const Values& numbers);
};

struct Rounds {
  // The offsets to run, if not all.
  Value first;
  Value end;
  // If the 32 threads of a warp share the rounds, which of them this is, as an i64.
  Value lane;
  bool are_unrolled = false;  // Their number is a constant, and each is written out.
  Value minus_one{};          // As an Operator has it.
};

// Writes the loops, given the state as they begin. Gives the state as they end.
Values write_loops(Builder& b, const Node& over, const Totals& totals, const Rounds& rounds,
                   const Values& state);

// Replaces the node by its loops.
void lower_over(Function& function, Region& region, Region::iterator over, const Rounds& rounds,
                Substitution& results);

// Makes one long column of the space, dividing where a round needs its row or column.
void collapse(Function& function, Region& region, Region::iterator over);

// Turns a filter into a scan and a store into `array`. Gives the scan.
Node& expand_filter(Function& function, Node& over, Region::iterator filter, Value array,
                    Substitution& results);
// The same for each filter of the node, into arrays with room for every round.
void expand_filters(Function& function, Region& region, Region::iterator over,
                    Substitution& results);

void expand_offsets(Function& function);

}  // namespace gk::array_passes
