// Which function a call refers to.
#pragma once

#include "front/eval/frame.h"
#include "front/eval/part.h"

namespace gk::front {

class NameResolution : public Part {
 public:
  NameResolution(Lowering& lowering, SEXP prelude) : Part(lowering), prelude_(prelude) {}

  // The latest refusal was of one of R's functions, which no other assumptions would avoid.
  bool met_unknown_function = false;

  Callable resolve(SEXP head);
  static Callable from_definition(SEXP definition);
  Callable callable(SEXP function, const std::string& name);
  // The same, under a guard.
  Callable import_function(const AccessPath& source, SEXP function);
  // Whether a call of this name reaches base R's function.
  bool is_unmasked(SEXP symbol) const;
  // What a name means among the builtins, the user's handlers and the routines.
  std::optional<Callable> resolve_builtin(const std::string& name);
  SEXP prelude() const { return prelude_; }
  // `called` is the user's name for it.
  Callable prelude_function(const std::string& name, const std::string& called);

 private:
  Callable resolve_name(SEXP symbol);
  Callable resolve_outside(const AccessPath& source);

  SEXP prelude_;
  std::map<std::tuple<SEXP, SEXP, const Options*>, Callable> outer_functions_;
};

}  // namespace gk::front
