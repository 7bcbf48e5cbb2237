// Speculative execution of one iteration of an ordered loop, for share_ordered_loop.
//
//   loop (%k, %s) { %x = load %p, %k         block { %x = load %p, %k
//                   check %x > 0       =>            if (not %x > 0) exit stopped
//                   next %k + 1, %s + %x }           exit %s + %x, with the addend %x }
//
// A trial has no effects and cannot fail, so it may run from a state that is only a guess, or for
// an iteration that the loop will never reach. It stops wherever the iteration would have an
// effect, fail or leave the loop.
#pragma once

#include "passes/worklist/rewriting.h"

namespace gk::passes::worklist {

class Trial {
 public:
  // An addition to a variable, or a subtraction from it.
  struct Term {
    ir::Op op;
    bool variable_is_first;

    ir::Value apply(ir::Builder& b, ir::Value variable, ir::Value addend) const;
  };

  // One of the loop's parameters, other than its counter.
  struct Carried {
    ir::Type type;
    // If there are any, it is an accumulator: an iteration changes it only by these, in order.
    std::vector<Term> terms;
    // Whether the rest of the iteration depends on it, so that a guess at it has to be right.
    bool is_read = true;
  };

  struct Outcome {
    ir::Value has_stopped;
    // For an accumulator, the addend of each term; one that did not run has a zero. For any other
    // variable, its next value. They are unspecified if the trial has stopped.
    std::vector<ir::Values> values;
  };

  // The loop's first parameter is its counter, and it ends with `next`.
  Trial(ir::Function& function, const ir::Node& loop);

  // False if it always stops.
  bool can_finish() const { return can_finish_; }
  const std::vector<Carried>& carried() const { return carried_; }
  const ir::Node& code() const { return code_; }

  // `known` replaces what the loop takes from the code around it.
  Outcome run(ir::Builder& b, ir::Value position, const ir::Values& state,
              ir::Substitution known) const;

 private:
  ir::Node code_;  // A block, but with the loop's parameters.
  std::vector<Carried> carried_;
  bool can_finish_ = false;
};

}  // namespace gk::passes::worklist
