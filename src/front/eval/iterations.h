// Code whose iterations are independent, and so can run in parallel or in any order.
#pragma once

#include "front/eval/control_flow.h"
#include "ir/arrays.h"

namespace gk::front {

class Iterations : public Part {
 public:
  using Part::Part;

  // Makes nothing and returns false if the body changes a variable outside it, or never ends.
  bool parallel_for(ir::Value rows, ir::Value columns,
                    const std::function<void(ir::ParallelForBuilder&)>& body);
  // The same iterations with the same random numbers, but written out one after another.
  void unroll(std::int64_t count, const std::function<void(std::int64_t)>& body);
  bool is_in_parallel_for() const { return depth_ > 0; }
  // Until the end of the scope, the code counts as being inside one, if `is_parallel`.
  Scoped<int> enter(bool is_parallel = true) { return {depth_, depth_ + (is_parallel ? 1 : 0)}; }
  // Only host code can call a library routine.
  bool may_call_library();
  // How often a parallel loop has been the reason that it could not.
  int avoided_libraries() const { return avoided_libraries_; }
  // Whether the code since the point has left alone all the variables that there were then, and has
  // not jumped out.
  bool is_independent(const Checkpoint& point) const;
  // The arguments that the loop which begins at the point has forced, if they can be forced before
  // it.
  std::vector<Variable> hoistable_arguments(const Checkpoint& point);
  // Whether that loop changes a variable which the code of one of these arguments names.
  bool changes_inputs_of(const std::vector<Variable>& arguments, const State& before,
                         const Checkpoint& point) const;
  // Forces those that are still lazy.
  void force_now(const std::vector<Variable>& arguments);
  // If there are hoistable arguments, goes back to the point, forces them and returns true.
  bool force_earlier(const Checkpoint& point);

 private:
  int depth_ = 0;
  int avoided_libraries_ = 0;
};

}  // namespace gk::front
