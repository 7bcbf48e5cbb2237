// What is known at compile time of the class of a whole function's value.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

using ClassNames = std::vector<std::string>;

// As `oldClass()`. Nothing if it takes a run to tell.
std::optional<ClassNames> class_attribute(Lowering& cx, const Value& value);

// The type of R's vectors of such elements.
SEXPTYPE stand_in_type(RType type);

// Lowers `code` for an R object with the value's type, rank and, if `needs_class`, class, so that R
// can answer questions about those. There is a branch for each case that it takes a run to tell.
Value with_stand_in(Lowering& cx, const Value& value, bool needs_class,
                    const std::function<Value(SEXP)>& code);

}  // namespace gk::front
