// The builtins that are written in C++. Each family's file has their handlers and their rows.
#pragma once

#include <vector>

#include "front/builtins/dispatch.h"

namespace gk::front {

using Builtins = std::vector<Builtin>;

Builtins apply_builtins();
Builtins arithmetic_builtins();
Builtins array_builtins();
Builtins assignment_builtins();
Builtins atomic_builtins();
Builtins bit_builtins();
Builtins check_builtins();
Builtins coercion_builtins();
Builtins complex_builtins();
Builtins condition_builtins();
Builtins constant_builtins();
Builtins control_builtins();
Builtins cooperation_builtins();
Builtins for_all_builtins();
Builtins generic_builtins();
Builtins graph_builtins();
Builtins lock_builtins();
Builtins logic_builtins();
Builtins matching_builtins();
Builtins math_builtins();
Builtins operation_builtins();
Builtins random_builtins();
Builtins record_builtins();
Builtins sequence_builtins();
Builtins shape_builtins();
Builtins string_builtins();
Builtins structure_builtins();
Builtins subscript_builtins();
Builtins summary_builtins();
Builtins thread_builtins();
Builtins type_builtins();
Builtins type_tag_builtins();
Builtins vector_builtins();
Builtins worklist_builtins();

// Lowers a `for` over `forAll()` or `outEdges()`. Of any other it returns false.
bool lower_for_all(Lowering& cx, const Call& call);
// Likewise a `while` whose counter steps to a bound.
bool lower_counted_while(Lowering& cx, const Call& call);

// A list that a loop fills must have one form in all its iterations, so it takes that form
// beforehand.
void open_lists(Lowering& cx, SEXP loop);
// Likewise the value of an assignment that appends to a field, or to what may be NULL.
Value open_appended(Lowering& cx, const Call& assignment, Value value);
// Likewise a list from outside, which a loop or a branch changes.
void own_external_lists(Lowering& cx, SEXP construct);
// Whether `target <- value` has the form `x <- f(x, ...)`, for one of these functions.
bool appends(SEXP target, SEXP value,
             std::initializer_list<const char*> functions = {"c", "append"});

// What several families need.

// R's `+`, `-` or `*`.
Scalar arithmetic(Lowering& cx, ir::Op op, const Scalar& x, const Scalar& y);
// R's `==`, `<` or `<=`.
Scalar compare(Lowering& cx, ir::Op op, const Scalar& x, const Scalar& y);
// R's `&` or `|` of logicals.
Scalar connect(ir::Builder& b, ir::Op op, const Scalar& x, const Scalar& y);
// The real type that a function of these numbers computes in.
Scalar real_model(const Lowering& cx, const std::vector<Scalar>& values);
// As `as.integer()` or `as.raw()` would, with their warning.
Scalar coerce(Lowering& cx, const Scalar& x, RType type);
// `Min` or `Max` of two values of one type, as R has them.
Scalar extreme(ir::Builder& b, ir::Op op, const Scalar& x, const Scalar& y);
// If an operand is complex, the result of the builtin's method for complex numbers.
std::optional<Value> if_complex(Lowering& cx, const Call& call,
                                const std::vector<Scalar>& operands);
// A bool from a flag such as `na.rm`, which is false if it is not given.
ir::Value flag(Lowering& cx, SEXP given);

// Checks its size. R would copy a reference that is put in a list, so there it is an alias.
Value make_list(const Lowering& cx, List list);
// Brings the elements to one type. A single one without a name becomes a scalar.
Value combine(Lowering& cx, Vector vector);
// As `length_of()`, but of a list, NULL or a string too.
ir::Value any_length(Lowering& cx, const Value& value);
// A bool. It may take a run to tell.
ir::Value has_extents(Lowering& cx, const Array& array);

// Refuses types that no vector can hold together.
void require_alike(const Lowering& cx, RType a, RType b);
// A whole number that is not NA, as an i64.
ir::Value offset_argument(Lowering& cx, SEXP expression);
std::size_t constant_argument(Lowering& cx, SEXP expression);
Scalar with_prefix(Lowering& cx, const std::string& prefix, const Scalar& label);
// `sequence + shift`, with either negated, if that is surely a sequence too.
std::optional<Value> shifted(Lowering& cx, Sequence sequence, const Scalar& shift,
                             bool negates_sequence, bool negates_shift);

// Resolves the type of a subscript only if it matters: integers and doubles select alike.
Value as_subscript(Lowering& cx, const Value& value);
// Of a value and scalar subscripts. They give nothing if those may be out of bounds.
std::optional<Value> take_one(Lowering& cx, const Value& whole,
                              const std::vector<Value>& subscripts, bool keeps_name);
std::optional<Value> replace_one(Lowering& cx, const Value& whole,
                                 const std::vector<Value>& subscripts, const Value& part);
Value with_element(Lowering& cx, const Value& whole, ir::Value offset, Scalar value);
// A subscript truncated to an i64. NaN and what is too large to count with become 0.
ir::Value truncated(Lowering& cx, const Scalar& subscript);

// The offset that these subscripts select in a reference, after checking them.
ir::Value locate(Lowering& cx, const Array& array, SEXP name,
                 const std::vector<Argument>& subscripts);
// The same for one subscript of something of this length.
ir::Value checked_offset(Lowering& cx, const Scalar& subscript, ir::Value length,
                         const std::string& name);
// Of a list, by a name or a constant position.
Value list_element(Lowering& cx, const Value& whole, const Value& subscript, bool partly);
// For what the prelude passes on from the user, who may have given anything.
template <class Kind>
Kind lower_to(Lowering& cx, SEXP code) {
  Value value = cx.lower(code);
  if (Kind* found = value.as<Kind>()) return std::move(*found);
  cx.errors.refuse((std::is_same_v<Kind, Text>
                        ? "A string that is written in the code is needed, not "
                        : "This cannot take ") +
                   describe(value) + ".");
}

// Such as "number of rows".
std::string extent_noun(std::size_t axis, std::size_t rank);
// What follows a `$`.
std::string field_name(const Lowering& cx, SEXP name);

}  // namespace gk::front
