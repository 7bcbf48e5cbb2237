// One call of one function. The same path of calls always gives the same frame, so that what was
// learnt about a loop's types holds when the loop is lowered again.
#pragma once

#include <map>
#include <set>

#include "front/eval/argument_matching.h"
#include "front/options.h"
#include "front/values/state.h"

namespace gk::front {

struct Join;

struct Frame {
  struct Loop {
    Join* on_break;
    Join* on_next;
  };

  Callable callee;
  SEXP call = R_NilValue;
  Frame* caller = nullptr;
  const Options* options = nullptr;
  std::map<SEXP, Slot> slots;
  std::set<SEXP> absent;  // Formals that the call did not give.
  std::set<SEXP> assigned;
  std::vector<Argument> dots;   // Each expression is a name such as `..1`.
  std::vector<Argument> given;  // As the call has them.
  Loop* loop = nullptr;         // The innermost.
  SEXP append = nullptr;        // The right side of an `x <- c(x, v)` that is being lowered.
  Join* on_return = nullptr;
  bool is_lending = false;   // A call in progress may be using one of its local arrays.
  bool has_escaped = false;  // A closure has outlived it.
  bool in_prelude = false;
  // Its joins tag values of different types. The prelude's just widen them, unless it asks.
  bool keeps_types = true;
  bool is_called_in_loop = false;  // Of the prelude, by the user's code.
  int branches_at_entry = 0;       // Of the prelude, from the user's code.
};

// The frame itself, or else the nearest of its callers that is not the prelude's.
inline Frame* users_frame(Frame* frame) {
  while (frame->in_prelude) frame = frame->caller;
  return frame;
}

}  // namespace gk::front
