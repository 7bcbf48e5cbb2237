// The type, length and elements of any value that has them, whatever its kind.
#pragma once

#include "front/eval/argument_matching.h"
#include "front/eval/diagnostics.h"

namespace gk::front {

std::optional<RType> element_type(const Value& value);
// A scalar or a short vector, as a short vector.
std::optional<Vector> as_vector(const Value& value);
// Those of a short vector; anything else must be a single number. `code` is for the message.
std::vector<Scalar> elements_of(Lowering& cx, const Value& value, SEXP code);
// Null unless it has elements of one type. The result is an i64.
ir::Value length_of(Lowering& cx, const Value& value);
// The element at an i64 offset, which is within its length.
Scalar element_at(Lowering& cx, const Value& value, ir::Value offset);
// Only references can be raced on, so only their accesses have sites for the checker.
int access_site(Lowering& cx, const Array& array, ir::Value offset,
                std::vector<Phrase> warning = {});
// The value has the array's type.
void store_element(Lowering& cx, const Array& array, ir::Value offset, const Scalar& value);
// Of NULL, or of anything with elements.
Labels as_labels(Lowering& cx, const Value& names);

}  // namespace gk::front
