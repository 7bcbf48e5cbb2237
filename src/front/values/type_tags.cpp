#include "front/values/type_tags.h"

#include <algorithm>

#include "front/values/flat_arrays.h"
#include "front/values/scalars.h"
#include "front/values/strings.h"
#include "ir/arrays.h"

namespace gk::front {
namespace {

ir::Value code_of(ir::Function& function, RType type) {
  return function.integer(ir::Type::Int32, static_cast<int>(type));
}

// Undoes `promote()`.
Scalar demote(ir::Builder& b, const Scalar& scalar, RType type) {
  Scalar result;
  if (scalar.type == RType::String) {
    result = logical(b.equal(scalar.number, string_constant(b, "TRUE").number), is_na(b, scalar));
  } else if (type == RType::Logical) {
    result = to_logical(b, scalar);
  } else if (is_real(type)) {
    result = known(b, type, b.convert(scalar.number, machine_type(type)));
  } else {
    result = {type, b.convert(scalar.number, machine_type(type)), is_na(b, scalar)};
  }
  result.label = scalar.label;
  return result;
}

Array demote(ir::Builder& b, const Array& array, RType type) {
  const auto [rows, columns] = space_of(b, array);
  ir::ParallelForBuilder loop(b, rows, columns, 0);
  const Scalar element = demote(b, array_element(b, array, loop.offset()), type);
  Array made = flat_array(type, loop.collect(stored_parts(b, element)), array.length);
  loop.finish();
  made.take_shape(array);
  made.get<FlatArray>().exists = array.flat().exists;
  return made;
}

}  // namespace

std::optional<RType> held_type(const Value& value) {
  if (const auto* scalar = value.as<Scalar>()) return scalar->type;
  if (const auto* optional = value.as<OptionalScalar>()) return optional->scalar.type;
  if (const auto* vector = value.as<Vector>()) return vector->elements[0].type;
  if (const auto* array = value.as<Array>()) return array->type;
  if (const auto* sequence = value.as<Sequence>()) return sequence->type;
  return value.as<Text>() != nullptr ? std::optional(RType::String) : std::nullopt;
}

TypeSet possible_types(const Value& value) {
  return value.tag.code ? value.tag.types : TypeSet(held_type(value).value_or(RType::Logical));
}

bool needs_tag(const TypeSet& types, RType held) {
  return as_seen_by_r(types.lowest()) != as_seen_by_r(held);
}

ir::Value type_code(ir::Function& function, const Value& value) {
  return value.tag.code ? value.tag.code : code_of(function, possible_types(value).lowest());
}

Value with_tag(const ir::Function& function, Value value, const TypeTag& tag) {
  const std::optional<RType> held = held_type(value);
  value.tag = tag;
  if (tag.code && function.is_constant(tag.code))
    value.tag.types = TypeSet(static_cast<RType>(function[tag.code].integer));
  if (!tag.code || !held || !needs_tag(value.tag.types, *held)) value.tag = {};
  return value;
}

Value with_type(ir::Builder& b, Value value, RType type) {
  value.tag = {};
  if (as_seen_by_r(type) == as_seen_by_r(held_type(value).value())) return value;
  if (type == kEmptyList) return List{};
  if (auto* scalar = value.as<Scalar>()) {
    *scalar = demote(b, *scalar, type);
  } else if (auto* optional = value.as<OptionalScalar>()) {
    optional->scalar = demote(b, optional->scalar, type);
  } else if (auto* vector = value.as<Vector>()) {
    for (Scalar& element : vector->elements) element = demote(b, element, type);
  } else if (const auto* array = value.as<Array>()) {
    return demote(b, *array, type);
  } else {
    return demote(b, flatten(b, value, *held_type(value)), type);
  }
  return value;
}

Promotion::Promotion(const std::vector<Value>& operands, RType least)
    : lowest(least), highest(least) {
  for (const Value& operand : operands) {
    lowest = std::max(lowest, possible_types(operand).lowest());
    highest = std::max(highest, held_type(operand).value_or(least));
  }
  types = TypeSet(lowest);
  for (const Value& operand : operands) {
    for (const RType type : possible_types(operand).list()) types.add(std::max(type, lowest));
    const bool is_number = operand.tag.code && held_type(operand) != RType::String;
    needs_types = needs_types || (is_number && highest == RType::String) ||
                  (operand.tag.code && operand.tag.types.lowest() == kEmptyList);
  }
}

TypeTag Promotion::tag(ir::Builder& b, const std::vector<Value>& operands) const {
  if (is_certain()) return {};
  ir::Value code = code_of(b.function(), lowest);
  for (const Value& operand : operands) {
    if (operand.tag.code) code = b.apply(ir::Op::Max, {code, operand.tag.code});
  }
  return {code, types};
}

}  // namespace gk::front
