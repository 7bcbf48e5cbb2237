// Broadcasting: applies code that is written for scalars to each element of arrays.
#pragma once

#include "front/eval/lowering.h"

namespace gk::front {

// Where an elementwise result gets its names and dimensions.
enum class AttributeRule : std::uint8_t {
  Any,        // From whichever operand has them, as in arithmetic.
  FirstLong,  // From the first operand that is as long as the result.
  First,      // From the first operand, if it is as long as the result.
  Nothing
};

using ScalarCode = std::function<Value(const std::vector<Scalar>&)>;

// Runs the code on each element of the operands, recycled as in R. If `is_light`, short vectors are
// worth a copy of the code for each element.
Value broadcast(Lowering& cx, const std::vector<Value>& operands, AttributeRule rule, bool is_light,
                const ScalarCode& code);

// `length` random values. A single value is drawn as scalar code would draw it, even if the length
// is known only at run time. Several values each have a random stream of their own.
Value draw_each(Lowering& cx, ir::Value length, const std::function<Scalar(ir::Value)>& element);
// As broadcast(), but makes `length` random values, whatever the operands' lengths.
Value broadcast_to_length(Lowering& cx, ir::Value length, const std::vector<Value>& operands,
                          const ScalarCode& code);

// An array whose elements are `rule(row, column, offset)`.
using Rule = std::function<Scalar(ir::Value, ir::Value, ir::Value)>;
Array make_map(Lowering& cx, ir::Value rows, ir::Value columns, const Rule& rule);

// Turns a constant string into a run-time scalar in a whole function. Other values are unchanged.
Value as_data(Lowering& cx, Value value);

}  // namespace gk::front
