// Which code R can evaluate for a whole function, apart from the function's frame. Such code must
// not assign, draw random numbers or inspect the frame. Only known functions are trusted with that.
#pragma once

#include <optional>
#include <vector>

#include "front/r.h"

namespace gk::front {

class Lowering;

// The variables that the code may read, in order; nothing if it may have a side effect. The
// functions that it calls are put under guards.
std::optional<std::vector<SEXP>> names_read_by_pure_code(Lowering& cx, SEXP code);

// Whether the head of a call is a function with no side effect that needs each argument's value,
// and never its code.
bool takes_only_values(Lowering& cx, SEXP head);

}  // namespace gk::front
