// In a whole function, a value whose paths give it forms that no one value can hold is a tagged
// union.
//
//   best <- NULL
//   for (v in x) if (is.null(best) || v < best$value) best <- list(value = v)
//
// Each form has parts of its own, which pass through joins side by side. Code that only passes the
// value on leaves it so. Any other call of a builtin is lowered once for each form, as it is for
// each type (type_splitting.h). To all other code a union is opaque.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

// Lowers `code` in a branch for each form, whose offset it is given. A form for which it is refused
// fails at run time, since the data may never take that path. If no form but NULL is left, the
// refusal stands.
Value branch_on_form(Lowering& cx, const Opaque& value,
                     const std::function<Value(std::size_t)>& code);

// The same for any value, whose form `code` is given.
Value with_each_form(Lowering& cx, const Value& value,
                     const std::function<Value(const Value&)>& code);

// What calls the function that a union holds.
Callable union_callee(const Value& value, const std::string& name);

}  // namespace gk::front
