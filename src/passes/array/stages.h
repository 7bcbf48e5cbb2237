// A loop whose chunks run independently takes a stage for each scan that depends on another, and
// one more. Each stage leaves some totals for every chunk, which are combined before the next.
#pragma once

#include "passes/array/loops.h"

namespace gk::array_passes {

// A kernel's own buffer or count.
Value add_parameter(Function& kernel, const std::string& name, bool is_pointer);

// A buffer of `count` states, as a matrix with a row for each. It is in column order, so that a
// warp reads neighbouring rows at once.
struct StateRows {
  Value pointer;
  Value count;
};

// Some of a loop's totals, taken together as one monoid. Its states have their numbers alone.
class Operators {
 public:
  // Those that a stage finds: its scans, or in the last stage the reductions.
  static Operators found_by(const Totals& layout, int stage);
  // The scans of the stages before it.
  static Operators given_to(const Totals& layout, int stage);

  bool empty() const { return entries_.empty(); }
  const Values& neutral() const { return neutral_; }
  Combine combine(Builder& b) const;

  // From and into a state of all the loop's totals.
  Values take(const Values& all) const;
  Values put(Values all, const Values& state) const;

  // The same for such a state in memory.
  Values load(Builder& b, const StateRows& rows, Value row) const;
  void store(Builder& b, const StateRows& rows, Value row, const Values& state) const;

 private:
  Operators(const Totals& layout, const std::function<bool(const Totals::Entry&)>& is_wanted);

  Values slots(Builder& b, const StateRows& rows, Value row) const;

  std::vector<Totals::Entry> entries_;
  Values neutral_;
};

// Leaves in the loop only the code that finds the totals of this stage's scans, which become
// reductions. `layout` is of the whole loop. It knows nodes by their addresses, so the caller keeps
// those that are removed. `writes_outside` says whether a store could be seen by another iteration.
Region keep_stage(Function& function, Node& loop, const Totals& layout, int stage,
                  const std::function<bool(const Node&)>& writes_outside);

// write_loops() for what keep_stage() has left. Both states have all the totals of `layout`.
Values write_stage(Builder& b, const Node& loop, const Totals& layout, const Iterations& iterations,
                   Values state);

}  // namespace gk::array_passes
