// Draws from R's own generator, under `random = "R"`. They share one stream, so each is a side
// effect, and the code must reach them in R's order.
#pragma once

#include <map>

#include "front/eval/control_flow.h"

namespace gk::front {

class RDraws : public Part {
 public:
  using Part::Part;

  bool are_wanted() const;
  ir::Value draw(ir::Draw which, ir::Values operands);
  bool are_made_since(const Checkpoint& point) const;

  // How many have been lowered, whether or not their code was kept.
  int count() const { return count_; }
  // The code has just been evaluated in the current frame, and drew.
  void note(SEXP code);
  // Refuses a call of a builtin whose arguments R might have drawn for in another order. `earlier`
  // is the count before the call.
  void check_order(const Callable& callee, SEXP call, const std::vector<Argument>& arguments,
                   int earlier);

 private:
  int count_ = 0;
  std::map<std::pair<const Frame*, SEXP>, int> latest_;  // The count after the code last drew.
};

}  // namespace gk::front
