// Constant evaluation. R itself makes a call of a pure function whose arguments are known at
// compile time, and the result is compiled in, under guards on the settings that it may have read.
#pragma once

#include "front/eval/builtin.h"
#include "front/eval/part.h"

namespace gk::front {

class Constants : public Part {
 public:
  using Part::Part;

  // R's object for a constant, and null for any other value. A passed string counts as a constant,
  // and is compiled in from now on.
  SEXP object_of(const Value& value);
  // The strings of a constant character vector or of NULL, unless one is NA or is passed as data.
  std::optional<std::vector<std::string>> texts_of(const Value& value) const;
  // Nothing if the object is long, or has attributes other than names.
  std::optional<Value> value_of(SEXP object);

  // Nothing if an argument is not a constant. It refuses a call that stops or warns.
  std::optional<Value> call(const Builtin& function, const List& arguments);
  // The same, but if one argument is a passed string, R makes the call before each run and the
  // result is an input. So a new string needs no new code.
  std::optional<Value> call_on_input(const Builtin& function, List arguments);
  // Of a function of base R. It gives the message of the error or warning, if there is one.
  std::variant<SEXP, std::string> call_in_r(const std::string& function, SEXP arguments);
  // A list for R, or null if an element is not a constant.
  SEXP list_of(const List& values);

  // The value of one of R's options at each call.
  Value option(const std::string& name);

 private:
  SEXP vector_of(const Value& value);
  void guard_settings(const Builtin& function, SEXP arguments);

  bool has_guarded_settings_ = false;
};

// A constant that compiled code cannot hold, but that pure functions can take.
inline Opaque constant_object(SEXP object) {
  Opaque held{r::describe(object)};
  held.object = object;
  return held;
}

}  // namespace gk::front
