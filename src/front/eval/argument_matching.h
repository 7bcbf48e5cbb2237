// Calls, R's rules for matching their arguments, and the handlers that receive them.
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
  Call(const Lowering& cx, SEXP code, std::string callee, std::vector<std::string> formals,
       const std::vector<Argument>& arguments);

  SEXP code() const { return code_; }
  const std::string& callee() const { return callee_; }
  const std::vector<Argument>& dots() const { return dots_; }
  // The expression given for a formal, or null.
  SEXP given(const std::string& formal) const;
  // The same, but its absence is an error.
  SEXP operator[](const std::string& formal) const;

 private:
  const Lowering& cx_;
  SEXP code_;
  std::string callee_;
  std::vector<std::string> formals_;
  std::vector<SEXP> matched_;
  std::vector<Argument> dots_;
};

// What one R function means.
struct Handler {
  enum class Use : std::uint8_t {
    Function,
    Variable,  // A name such as `threadIdx`, lowered as a call with no arguments.
    Prelude    // Seen only by the prelude.
  };

  const char* name;
  std::vector<std::string> formals;
  Value (*lower)(Lowering&, const Call&);
  Use use = Use::Function;
};

std::vector<std::string> formal_names(const r::Closure& closure);

// Null if there is none.
const Handler* find_handler(const std::string& name);

}  // namespace gk::front
