// R's rules for matching the arguments of a call.
#pragma once

#include <string>
#include <vector>

#include "front/values/value.h"

namespace gk::front {

class Lowering;

struct Argument {
  std::string name;  // Empty if it has none.
  SEXP expression;
};

// A call whose arguments are matched but not evaluated.
class Call {
 public:
  // Matches by exact name, by partial name, then by position.
  Call(const Lowering& cx, SEXP code, const Callable& callee,
       const std::vector<Argument>& arguments);

  SEXP code() const { return code_; }
  const std::string& callee() const { return callee_; }
  // Null unless the callee is a builtin.
  const Builtin* builtin() const { return builtin_; }
  const std::vector<std::string>& formals() const { return formals_; }
  const std::vector<Argument>& dots() const { return dots_; }
  // The expression given for a formal, or null.
  SEXP given(const std::string& formal) const;
  // The same, but its absence is an error.
  SEXP operator[](const std::string& formal) const;

 private:
  const Lowering& cx_;
  SEXP code_;
  std::string callee_;
  const Builtin* builtin_;
  std::vector<std::string> closure_formals_;
  const std::vector<std::string>& formals_;  // Those, or the builtin's.
  std::vector<SEXP> matched_;
  std::vector<Argument> dots_;
};

// For each argument, the formal that takes it, which may be "...".
std::vector<std::string> formals_of(const Lowering& cx, SEXP code, const Callable& callee,
                                    std::vector<Argument> arguments);

std::vector<std::string> formal_names(const r::Closure& closure);

}  // namespace gk::front
