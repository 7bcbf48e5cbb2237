#include "front/values/flat_arrays.h"

#include <algorithm>

#include "front/values/strings.h"
#include "ir/structured.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

ir::Value tabulate(ir::Builder& b, RType type, std::pair<ir::Value, ir::Value> space,
                   const std::function<Scalar(ir::Value)>& element) {
  ir::ParallelForBuilder loop(b, space.first, space.second, 0);
  const ir::Value array = loop.collect(stored_parts(b, promote(b, element(loop.offset()), type)));
  loop.finish();
  return array;
}

}  // namespace

Array flat_array(RType type, ir::Value pointer, ir::Value length) {
  return {FlatArray{}, type, pointer, length};
}

std::pair<ir::Value, ir::Value> space_of(ir::Builder& b, const Array& array) {
  ir::Value columns = i64(b, 1);
  for (std::size_t k = 1; k < array.extents.size(); ++k) columns = b.mul(columns, array.extents[k]);
  return {extent_of(array, 0), columns};
}

ir::Value part_offset(ir::Builder& b, RType type, ir::Value offset, int part) {
  return b.apply(Op::Offset, {i64(b, part), offset, i64(b, info(type).parts)});
}

ir::Value count_parts(ir::Builder& b, RType type, ir::Value length) {
  return b.mul(length, i64(b, info(type).parts));
}

Scalar array_element(ir::Builder& b, const Array& array, ir::Value offset,
                     const std::function<int()>& site) {
  const Type stored = info(array.type).stored;
  ir::Values parts;
  for (int part = 0; part < info(array.type).parts; ++part) {
    parts.push_back(
        array.is<FlatArray>()
            ? ir::index(b, stored, array.pointer, part_offset(b, array.type, offset, part))
            : b.load(stored, array.pointer, memory_offset(b, array, offset, part),
                     site ? site() : 0));
  }
  return from_parts(b, array.type, parts);
}

ir::Value memory_offset(ir::Builder& b, const Array& array, ir::Value offset, int part) {
  const ir::Value place = b.add(count_parts(b, array.type, offset), i64(b, part));
  return array.is_local() ? b.apply(Op::LocalOffset, {place}) : place;
}

Scalar sequence_element(ir::Builder& b, const Sequence& sequence, ir::Value offset) {
  const ir::Value final = b.sub(sequence.length, b.like(offset, 1));
  if (sequence.is_reversed) offset = b.sub(final, offset);
  if (sequence.pointer)
    return array_element(b, Array{ReadOnlyArray{}, sequence.type, sequence.pointer}, offset);
  ir::Value number = b.add(
      sequence.first, b.mul(b.convert(offset, b.function().type(sequence.step)), sequence.step));
  if (sequence.last) number = b.select(b.equal(offset, final), sequence.last, number);
  return known(b, sequence.type, b.convert(number, machine_type(sequence.type)));
}

Array listed(ir::Builder& b, RType type, const std::vector<Scalar>& elements) {
  ir::Values stored;
  ir::Values names;
  ir::Value has_names = b.function().boolean(false);
  for (const Scalar& element : elements) {
    for (const ir::Value part : stored_parts(b, promote(b, element, type))) stored.push_back(part);
    const ir::Value label = element.label ? element.label : i64(b, 0);
    const ir::Value is_unnamed = b.equal(label, i64(b, 0));
    has_names = b.or_(has_names, b.not_(is_unnamed));
    names.push_back(b.select(is_unnamed, string_constant(b, R_BlankString).number, label));
  }
  Array array =
      flat_array(type, ir::make_array(b, Op::Elements, info(type).stored, stored).result(),
                 i64(b, static_cast<std::int64_t>(elements.size())));
  if (!b.function().equals(has_names, 0))
    array.get<FlatArray>().labels = {
        {ir::make_array(b, Op::Elements, Type::Int64, names).result(), has_names}};
  return array;
}

Array flatten(ir::Builder& b, const Value& value, RType type) {
  if (const auto* text = value.as<Text>()) return listed(b, type, {string_of(b, *text)});
  if (const auto* scalar = value.as<Scalar>()) return listed(b, type, {*scalar});
  if (const auto* vector = value.as<Vector>()) return listed(b, type, vector->elements);
  if (const auto* sequence = value.as<Sequence>()) {
    const auto element = [&](ir::Value offset) { return sequence_element(b, *sequence, offset); };
    return flat_array(type, tabulate(b, type, {sequence->length, i64(b, 1)}, element),
                      sequence->length);
  }
  if (const auto* array = value.as<Array>()) {
    if (array->is<FlatArray>() && array->type == type) return *array;
    const auto element = [&](ir::Value offset) { return array_element(b, *array, offset); };
    Array made = flat_array(type, tabulate(b, type, space_of(b, *array), element), array->length);
    made.take_shape(*array);
    made.get<FlatArray>().exists = array->flat().exists;
    return made;
  }
  const auto* optional = value.as<OptionalScalar>();
  Array array =
      listed(b, type, optional != nullptr ? std::vector{optional->scalar} : std::vector<Scalar>{});
  array.get<FlatArray>().exists =
      optional != nullptr ? optional->exists : b.function().boolean(false);
  array.length = b.convert(array.flat().exists, Type::Int64);
  return array;
}

ir::Value own_elements(ir::Builder& b, const Array& array) {
  return ir::move_or_copy(b, info(array.type).stored, array.pointer,
                          count_parts(b, array.type, array.length));
}

Array own_whole(ir::Builder& b, Array array, const std::vector<bool>& has_labels) {
  array.pointer = own_elements(b, array);
  std::vector<Labels> owned(has_labels.size());
  for (std::size_t axis = 0; axis < owned.size(); ++axis) {
    if (!has_labels[axis]) continue;
    Labels labels = labels_of(array, axis);
    if (!labels.pointer)
      labels = {listed(b, RType::String, {}).pointer, b.function().boolean(false)};
    const ir::Value length = b.select(labels.exists, extent_of(array, axis), i64(b, 0));
    owned[axis] = {ir::move_or_copy(b, Type::Int64, labels.pointer, length), labels.exists};
  }
  array.get<FlatArray>().labels = std::move(owned);
  return array;
}

Labels labels_of(const Array& array, std::size_t axis) {
  return axis < array.flat().labels.size() ? array.flat().labels[axis] : Labels{};
}

ir::Value extent_of(const Array& array, std::size_t axis) {
  return array.extents.empty() ? array.length : array.extents[axis];
}

Value labels_value(ir::Builder& b, const Array& array, std::size_t axis) {
  const Labels labels = labels_of(array, axis);
  if (!labels.pointer || b.function().equals(labels.exists, 0)) return Null{};
  Array names = flat_array(RType::String, labels.pointer,
                           b.select(labels.exists, extent_of(array, axis), i64(b, 0)));
  if (!b.function().equals(labels.exists, 1)) names.get<FlatArray>().exists = labels.exists;
  return names;
}

}  // namespace gk::front
