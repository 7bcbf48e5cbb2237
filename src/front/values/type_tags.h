// Values whose type depends on the path taken.
//
//   i <- if (all) TRUE else which(keep)   # held as integers, with a tag: logical or integer
//   x[i]                                  # needs the type, so it is compiled once for each
//
// A join holds the elements in the widest of their types, and a tag says which type R would have.
// Code that only moves or compares the elements works on them as they are held, and the tag is then
// dead code. For any other call the type is made known first: see type_splitting.cpp.
#pragma once

#include <optional>
#include <vector>

#include "front/values/value.h"
#include "ir/builder.h"

namespace gk::front {

// As a code, it stands for `list()`, which `sapply()` gives in place of a vector of no results. A
// raw vector is never joined with another type.
inline constexpr RType kEmptyList = RType::Raw;

// R tells neither a 64-bit integer from an integer, nor a float from a double.
constexpr RType as_seen_by_r(RType type) {
  return type == RType::Int64 ? RType::Integer : type == RType::Float ? RType::Double : type;
}

// The type in which its elements are held, if it has or may have any.
std::optional<RType> held_type(const Value& value);

// The types that it may have in R. NULL counts as logical, since neither widens what it is joined
// with.
TypeSet possible_types(const Value& value);

// Whether R could tell one of these types from `held`.
bool needs_tag(const TypeSet& types, RType held);

// An i32: the RType that it has in R.
ir::Value type_code(ir::Function& function, const Value& value);

inline Value untagged(Value value) {
  value.tag = {};
  return value;
}

// Leaves the tag off if the code is known to be that of the type in which the value is held.
Value with_tag(const ir::Function& function, Value value, const TypeTag& tag);

// The value in a type that is known to hold its elements, with no tag.
Value with_type(ir::Builder& b, Value value, RType type);

// What R's promotion makes of some operands: the widest of their types, and at least `least`.
struct Promotion {
  Promotion(const std::vector<Value>& operands, RType least);

  // Whether R promotes to the same type on every path, so that the operands' tags do not matter.
  bool is_certain() const { return !needs_tag(types, highest); }
  // Of the result.
  TypeTag tag(ir::Builder& b, const std::vector<Value>& operands) const;

  RType lowest;
  RType highest;
  TypeSet types;
  // An operand may be `list()`, or is a number that becomes a string, which depends on its type.
  bool needs_types = false;
};

}  // namespace gk::front
