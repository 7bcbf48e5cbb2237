// Calls. An R function is inlined, with its arguments as promises.
#pragma once

#include "front/eval/frame.h"
#include "front/eval/part.h"

namespace gk::front {

class Inliner : public Part {
 public:
  using Part::Part;

  Value call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  // The callee itself, with no dispatch.
  Value call_directly(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  // A record of the kind Missing is an argument that is left out.
  Value call_values(const Callable& callee, SEXP call, const std::vector<Value>& values,
                    const std::vector<std::string>& names);
  // A function of the prelude, with its arguments by position. `called` is the user's name for it.
  Value call_prelude(const std::string& name, const std::string& called, SEXP call,
                     const std::vector<Value>& values);

  // A call in two steps. `enter_with()` evaluates the arguments at once.
  Frame& enter(const Callable& callee, SEXP call);
  Frame& enter_with(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  Value run_body(Frame& callee);

  // A call that is like this one, but has frames of its own.
  SEXP copy_of(SEXP call, int number);
  bool is_left_out(SEXP expression);
  std::vector<Argument> arguments_of(SEXP call);
  // The outermost call that a handler written in R is standing in for; null if there is none.
  SEXP rewritten_call() const { return rewriting_; }

 private:
  Value inline_call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments);
  Value call_external(const Callable& callee, const std::vector<Argument>& arguments);
  void bind_argument(Frame& inner, SEXP symbol, SEXP given);
  Value as_declared(const Value& value, DeclaredType type, const std::string& what, SEXP code);

  std::map<std::tuple<Frame*, SEXP, SEXP>, Frame> frames_;  // By caller, call and body.
  std::map<SEXP, Options> options_;                         // By definition.
  std::map<std::pair<SEXP, SEXP>, SEXP> rewritten_;         // By handler and call.
  std::map<std::pair<SEXP, int>, SEXP> copies_;
  SEXP rewriting_ = nullptr;
};

}  // namespace gk::front
