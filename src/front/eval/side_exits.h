// The paths on which a whole function gives up, so that R can do what it cannot.
//
// A side exit is a failure that R never hears of. At one that needs a pending argument, the driver
// forces the argument and calls again. At a branch that does not compile, R runs the code from its
// start.
#pragma once

#include <map>

#include "front/eval/part.h"

namespace gk::front {

// Thrown where R would surely evaluate a pending argument next, so that no code need be made.
struct ArgumentWanted {
  ArgumentPosition position;
};

class SideExits : public Part {
 public:
  using Part::Part;

  // If the source has a pending argument, makes the outermost frame's variable stand for it.
  bool bind_if_pending(const AccessPath& source, SEXP symbol, ArgumentPosition position);
  // For the expression of a promise that is being forced.
  void leave_if_pending(SEXP expression);

  // The user's `if`. In a loop, one arm that does not compile becomes a side exit.
  Value branch(ir::Value condition, const Code& yes, const Code& no);
  // Fails at run time, in place of code that was refused. Unless that code `may_run_in_r`, R would
  // fail there too.
  [[noreturn]] void leave_for(const UserError& refusal, bool may_run_in_r);
  // Until the end of the scope, such an arm is refused instead.
  Scoped<bool> refuse_arms() { return {refuses_arms_, true}; }

  // A handler of a warning or a message may read the variables of a region, which only R has up to
  // date. If so, this leaves where the condition holds, and gives true.
  bool leaves_to_signal(ir::Value when);

  // Once the code is lowered, finds the failures that depend on the random draws.
  void finish();

 private:
  struct Pending {
    SEXP symbol;
    ArgumentPosition position;
    Effects effects;
  };

  bool is_certain(Effects effects) const;
  // R's variables get what `<<-` assigns only at the end, and an argument with unknown effects
  // could read them. If so, the code leaves for R where it wants such an argument.
  bool holds_back_assignments() const;

  std::map<SEXP, Pending> pending_;  // By the expression of its promise.
  std::set<int> unknown_arguments_;  // The sites that want one with unknown effects.
  bool refuses_arms_ = false;
  std::set<int> exits_;  // The sites of the others.
};

}  // namespace gk::front
