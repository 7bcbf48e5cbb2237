// Dispatch chooses the form of a builtin that a call needs: its handler or definition, that form
// broadcast over arrays, or a method in the prelude. It evaluates arguments to do so, and hands
// their values on.
#pragma once

#include "front/eval/lowering.h"
#include "front/values/type_tags.h"

namespace gk::front {

using Values = std::vector<Value>;
using Arguments = std::vector<Argument>;

// A call of a builtin, with the values of those arguments that have been evaluated so far.
class EvaluatedCall {
 public:
  EvaluatedCall(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments)
      : cx(cx), callee(callee), builtin(*callee.builtin), call(call), arguments(arguments) {}

  void evaluate(std::size_t k);
  void evaluate_all();
  void resolve_types();
  static bool can_promote(const Promotion& promotion, const Values& operands);
  // Runs `code` on the operands in their stored types, and tags the result with R's type.
  Value promoted(const Promotion& promotion, const Values& operands, const Code& code);
  std::optional<RecordKind> record_kind(const Value& value) const;
  // Calls the method for the first record among the first `reach` arguments, if there is one.
  std::optional<Value> by_record(std::size_t reach = 2);
  Value call_scalar_form(const Values& operands);
  Value as_written() { return call_scalar_form(values); }
  // Refuses if there is no method for this kind of operand.
  Value call_method(const std::string& kind);
  // A record's method if there is one; otherwise the scalar form, or else the method for arrays.
  Value call_overload(bool is_scalar);
  Value call_prelude(const std::string& name);
  // The prelude's function is given the callee, and then the arguments as a list.
  Value call_wrapper(const std::string& name);
  std::vector<std::string> names() const;
  std::string formal_of(std::size_t position) const;
  // Whether each operand is a scalar or a short vector, and no argument needs the method for
  // arrays.
  bool has_short_operands(bool takes_null) const;
  // Makes the result NULL on the paths where all the operands are NULL.
  Value null_if_all_are(Value result, const Values& operands) const;

  Lowering& cx;
  const Callable& callee;
  const Builtin& builtin;
  SEXP call;
  const Arguments& arguments;
  Values values;
};

// The dispatchers that many builtins share. Others are beside their handlers.
Value dispatch_elementwise(Lowering& cx, const Callable& callee, SEXP call,
                           const Arguments& arguments);
// `[` and `[[`, and assignment by them.
template <bool kIsExact>
Value dispatch_subscript(Lowering& cx, const Callable& callee, SEXP call,
                         const Arguments& arguments);
// Dispatches on the kind of the first argument. The others may never be evaluated.
Value dispatch_on_first(Lowering& cx, const Callable& callee, SEXP call,
                        const Arguments& arguments);
// For `cbind()` and `rbind()`.
Value dispatch_binding(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments);
// R makes the call if it can, and otherwise the definition serves.
Value dispatch_pure(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments);
Value dispatch_sample(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments);

// Evaluates the first argument, and calls the method for it if it is a record that has one.
std::optional<Value> first_by_record(EvaluatedCall& evaluated);

// Whether scalar code can take the value: it is neither a vector nor a number with a name.
bool is_plain(const Value& value);

}  // namespace gk::front
