// The operators of reductions, scans and histograms, as scalar code. A state is a few numbers.
#pragma once

#include "passes/array/parallel_for.h"

namespace gk::array_passes {

struct Operator {
  Monoid monoid;
  Type type;  // Of its values.
  // If given, a -1 that LLVM cannot see. A sum then does some of its subtractions as multiply-adds,
  // which are as exact, and for which many processors have units that would stand idle.
  Value minus_one{};

  // Of a `reduce`, `count`, `scan` or `histogram`.
  static Operator of(const Function& function, const Node& node);

  Values neutral(Function& function) const;
  // The state of one iteration's values, or the neutral one unless `counts`.
  Values single(Builder& b, Value counts, const Values& values) const;
  Values combine(Builder& b, const Values& earlier, const Values& later) const;
  Value result(Builder& b, const Values& state) const;
};

// Whether two reductions or histograms are a sum and its residue, which have one state.
bool share_state(const Node& first, const Node& second);

Values select(Builder& b, Value condition, const Values& yes, const Values& no);

// A buffer of states has a slot of eight bytes for each number, whatever its type.
Value make_states(Builder& b, Type type, Value numbers);
Values load_state(Builder& b, Value pointer, Value slot, const Values& like);
void store_state(Builder& b, Value pointer, Value slot, const Values& state);

}  // namespace gk::array_passes
