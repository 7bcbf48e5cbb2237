// A builtin is an R function that the compiler knows. All that it knows of one is in one row of one
// table, which dispatch, the checks for S3 methods and the manual read.
//
// A function that is written in C++ has its row beside its handler, in front/builtins. One that is
// written in the prelude has its row just before its definition.
#pragma once

#include <map>

#include "front/eval/argument_matching.h"
#include "front/eval/traits.h"

namespace gk::front {

struct Builtin {
  // Compiles a call on scalars, or on whatever else the function's dispatcher leaves to it.
  using Handler = Value (*)(Lowering&, const Call&);
  // Evaluates arguments, and chooses among the handler or definition and the methods.
  using Dispatcher = Value (*)(Lowering&, const Callable&, SEXP call, const std::vector<Argument>&);

  std::string name;
  std::vector<std::string> formals{};
  Handler handler = nullptr;  // Null if the prelude defines the function.
  Traits traits = 0;
  Dispatcher dispatcher = nullptr;      // Null if there is only one form.
  std::vector<std::string> settings{};  // The formals that are not recycled.
  std::vector<std::string> generics{};  // Those by which R finds methods, if not its own name.
  std::vector<std::string> refused{};   // The formals that R has, but that must be left out.
  // The prelude's functions for operands that are of a kind of record, or "array", "list" or
  // "complex". That for "R" serves a generator under `random = "R"`.
  std::map<std::string, std::string> methods{};

  // Whether it has any of these.
  bool has(Traits wanted) const { return (traits & wanted) != 0; }
  // Null if it has none for the kind.
  const std::string* method(const std::string& kind) const {
    const auto found = methods.find(kind);
    return found != methods.end() ? &found->second : nullptr;
  }
};

inline bool has_handler(const Callable& callee) {
  return callee.builtin != nullptr && callee.builtin->handler != nullptr;
}

const std::map<std::string, Builtin>& builtin_table();

// Null if there is none.
const Builtin* find_builtin(const std::string& name);

}  // namespace gk::front
