// Residual code: what a whole function leaves for R to evaluate as it runs.
//
//   cat(sprintf("%d: %.2f\n", i, mean(x)), sapply(y, format))
//
// R makes the calls of `cat()` and `sprintf()`, on the values of `i` and `mean(x)`, which are
// compiled. It evaluates the `sapply()` as it is written, with `y` bound by name.
#pragma once

#include "front/eval/scopes.h"

namespace gk::front {

// The values that R needs, and the way that they reach it.
struct Payload {
  // The operands of a `print` node, as for a result; or else, if `is_report`,
  ir::Values operands;
  // the few numbers that a failure can carry.
  bool is_report = false;
  std::vector<Scalar> details;
  bool fits_report = true;
  // In an arm of an `if`: whether R will take it. Otherwise its values are NULL.
  ir::Value is_needed;
};

class ResidualCode : public Part {
 public:
  using Part::Part;

  // Once the outermost frame has its arguments.
  void begin();

  // Describes a call for R to make. It refuses an argument that neither compiles nor is free of
  // side effects. `first` gets the value of the first argument, if that is compiled.
  Result call(SEXP head, const std::vector<Argument>& arguments, Payload& payload,
              std::optional<Value>* first = nullptr);

 private:
  Result start_code() const;
  // Each of these gives the code that stands for its argument in `outer`.
  SEXP add_call(Result& outer, SEXP head, const std::vector<Argument>& arguments, Payload& payload,
                std::optional<Value>* first);
  SEXP add_argument(Result& outer, SEXP code, Payload& payload, std::optional<Value>* compiled);
  SEXP add_uncompiled(Result& outer, SEXP code, Payload& payload);
  SEXP add_choice(Result& outer, SEXP code, Payload& payload);

  Result describe(const Value& value, Payload& payload);
  std::optional<Result> describe_object(SEXP symbol);
  std::optional<Result> describe_promise(SEXP symbol, Payload& payload);
  std::optional<Result> describe_variable(SEXP symbol, Payload& payload);
  std::optional<Result> describe_as_written(SEXP code, Payload& payload);
  // Whether the code was lowered. If it is refused, all that it did is taken back.
  bool attempt(Payload& payload, const std::function<void()>& code, std::exception_ptr& refusal);

  State at_entry_;
};

}  // namespace gk::front
