// One element of an array that is a value. The usual case is here, and the prelude has the rest.
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"

namespace gk::front {
namespace {

using ir::Op;

// The offsets along each axis, if the subscripts may be taken to be within their extents.
std::optional<ir::Values> find_offsets(Lowering& cx, const Value& whole,
                                       const std::vector<Value>& subscripts) {
  ir::Builder& b = cx.b;
  const auto* array = whole.as<Array>();
  if (subscripts.size() > 1 &&
      (array == nullptr || array->extents.size() != subscripts.size() ||
       (array->flat().has_dim &&
        !cx.speculation.speculate(array->flat().has_dim, "it is a matrix")))) {
    return std::nullopt;
  }
  ir::Values offsets;
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    const Scalar& subscript = *subscripts[axis].as<Scalar>();
    const ir::Value extent = subscripts.size() > 1 ? array->extents[axis] : length_of(cx, whole);
    const ir::Value position = truncated(cx, subscript);
    const char* claim = "the subscript is within its extent";
    const bool is_optional = !cx.flow.is_in_user_loop();
    if (!cx.speculation.speculate(b.apply(Op::Within, {position, extent}), claim, is_optional) ||
        !cx.speculation.speculate(b.not_(subscript.missing), claim, is_optional)) {
      return std::nullopt;
    }
    offsets.push_back(b.sub(position, b.like(position, 1)));
  }
  return offsets;
}

ir::Value flat_offset(Lowering& cx, const Value& whole, const ir::Values& offsets) {
  ir::Value offset = offsets.back();
  for (std::size_t axis = offsets.size() - 1; axis-- > 0;)
    offset = cx.b.apply(Op::Offset, {offsets[axis], offset, whole.as<Array>()->extents[axis]});
  return offset;
}

// R keeps a label if exactly one axis has any.
ir::Value find_label(Lowering& cx, const Array& array, const ir::Values& offsets) {
  ir::Builder& b = cx.b;
  const auto code = [&](ir::Value number) { return known(b, RType::Int64, number); };
  const auto exists = [&](std::size_t axis) {
    const Labels labels = labels_of(array, axis);
    return labels.pointer ? labels.exists : cx.f.boolean(false);
  };
  const ir::Value none = cx.f.integer(ir::Type::Int64, 0);
  ir::Value label = none;
  for (std::size_t axis = 0; axis < offsets.size(); ++axis) {
    ir::Value is_alone = exists(axis);
    for (std::size_t other = 0; other < offsets.size(); ++other) {
      if (other != axis) is_alone = b.and_(is_alone, b.not_(exists(other)));
    }
    if (offsets.size() < array.extents.size())
      is_alone = b.and_(is_alone,
                        array.flat().has_dim ? b.not_(array.flat().has_dim) : cx.f.boolean(false));
    const Value found = cx.flow.branch(
        is_alone,
        [&] {
          return code(
              ir::index(b, ir::Type::Int64, array.flat().labels[axis].pointer, offsets[axis]));
        },
        [&] { return code(label); });
    label = found.as<Scalar>()->number;
  }
  return label == none ? ir::Value{} : label;
}

}  // namespace

std::optional<Value> take_one(Lowering& cx, const Value& whole,
                              const std::vector<Value>& subscripts, bool keeps_name) {
  const std::optional<ir::Values> offsets = find_offsets(cx, whole, subscripts);
  if (!offsets) return std::nullopt;
  Scalar element = element_at(cx, whole, flat_offset(cx, whole, *offsets));
  if (!keeps_name) return element;
  if (const auto* array = whole.as<Array>()) element.label = find_label(cx, *array, *offsets);
  if (const auto vector = as_vector(whole)) {
    const Array named = listed(cx.b, element.type, vector->elements);
    element.label = find_label(cx, named, *offsets);
  }
  return element;
}

std::optional<Value> replace_one(Lowering& cx, const Value& whole,
                                 const std::vector<Value>& subscripts, const Value& part) {
  if (!element_type(part) && part.as<OptionalScalar>() == nullptr) return std::nullopt;
  const std::optional<ir::Values> offsets = find_offsets(cx, whole, subscripts);
  if (!offsets) return std::nullopt;
  return with_element(cx, whole, flat_offset(cx, whole, *offsets), cx.element(part));
}

Value with_element(Lowering& cx, const Value& whole, ir::Value offset, Scalar value) {
  ir::Builder& b = cx.b;
  value.label = {};
  if (auto vector = as_vector(whole)) {
    for (std::size_t k = 0; k < vector->elements.size(); ++k) {
      Scalar& element = vector->elements[k];
      const ir::Value label = element.label;
      require_alike(cx, element.type, value.type);
      element =
          select(b, b.equal(offset, b.like(offset, static_cast<std::int64_t>(k))), value, element);
      element.label = label;
    }
    return combine(cx, std::move(*vector));
  }
  const RType old = element_type(whole).value();
  require_alike(cx, old, value.type);
  Array array = flatten(b, whole, common_model({old, {}, {}}, value).type);
  array.inputs.clear();
  int part = 0;
  for (const ir::Value stored : stored_parts(b, promote(b, value, array.type))) {
    const ir::Value place = part_offset(b, array.type, offset, part++);
    array.pointer =
        b.insert(Op::Update, {own_elements(b, array), place, stored}, ir::Type::Pointer).result();
  }
  return array;
}

}  // namespace gk::front
