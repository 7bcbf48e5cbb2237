#include <algorithm>

#include "front/eval/lowering.h"
#include "front/values/flat_arrays.h"

namespace gk::front {
namespace {

Scalar load(Lowering& cx, const Array& array, ir::Value offset) {
  if (array.is_alias()) cx.inputs.will_snapshot(array);
  return array_element(cx.b, array, offset, [&] { return access_site(cx, array, offset); });
}

Scalar load(Lowering& cx, RType type, ir::Value pointer, ir::Value offset) {
  return load(cx, Array{ReadOnlyArray{}, type, pointer}, offset);
}

Scalar vector_element(Lowering& cx, const std::vector<Scalar>& elements, ir::Value offset) {
  ir::Builder& b = cx.b;
  if (cx.f.is_constant(offset)) {
    // A constant beyond the end has failed its check already.
    return elements[std::clamp<std::int64_t>(cx.f[offset].integer, 0,
                                             static_cast<std::int64_t>(elements.size()) - 1)];
  }
  constexpr std::size_t kMaxSelects = 4;
  const auto is_constant = [&](const Scalar& x) {
    return cx.f.is_constant(x.number) && cx.f.is_constant(x.missing) && !x.imaginary;
  };
  if (elements.size() > kMaxSelects && std::all_of(elements.begin(), elements.end(), is_constant)) {
    // Strings are not constants in the finished code.
    if (elements[0].type == RType::String)
      return array_element(b, listed(b, RType::String, elements), offset);
    ir::Values stored;
    for (const Scalar& element : elements) stored.push_back(to_stored(b, element));
    Scalar found = load(cx, elements[0].type, cx.inputs.table(stored), offset);
    found.is_literal = elements[0].is_literal;
    return found;
  }
  Scalar found = elements[0];
  for (std::size_t k = 1; k < elements.size(); ++k) {
    found = select(b, b.equal(offset, b.like(offset, static_cast<std::int64_t>(k))), elements[k],
                   found);
  }
  return found;
}

}  // namespace

std::optional<RType> element_type(const Value& value) {
  if (const auto* scalar = value.as<Scalar>()) return scalar->type;
  if (const auto* vector = value.as<Vector>()) return vector->elements[0].type;
  if (const auto* array = value.as<Array>()) return array->type;
  if (const auto* sequence = value.as<Sequence>()) return sequence->type;
  return std::nullopt;
}

std::optional<Vector> as_vector(const Value& value) {
  if (const auto* scalar = value.as<Scalar>()) return Vector{{*scalar}, {}};
  return value.as<Vector>() != nullptr ? std::optional(*value.as<Vector>()) : std::nullopt;
}

std::vector<Scalar> elements_of(Lowering& cx, const Value& value, SEXP code) {
  std::vector<Scalar> elements = value.as<Vector>() != nullptr
                                     ? value.as<Vector>()->elements
                                     : std::vector{cx.element(value, code)};
  for (Scalar& element : elements) element.label = {};
  return elements;
}

ir::Value length_of(Lowering& cx, const Value& value) {
  if (const auto* array = value.as<Array>()) {
    if (array->is<Reference>()) cx.inputs.need_hidden_parameters("An array's length");
    return array->length;
  }
  if (const auto* sequence = value.as<Sequence>()) return sequence->length;
  const auto vector = as_vector(value);
  return vector ? cx.f.integer(ir::Type::Int64, static_cast<std::int64_t>(vector->elements.size()))
                : ir::Value{};
}

Scalar element_at(Lowering& cx, const Value& value, ir::Value offset) {
  if (const auto* array = value.as<Array>()) return load(cx, *array, offset);
  if (const auto* sequence = value.as<Sequence>()) return sequence_element(cx.b, *sequence, offset);
  return vector_element(cx, elements_of(cx, value, R_NilValue), offset);
}

int access_site(Lowering& cx, const Array& array, ir::Value offset, std::vector<Phrase> warning) {
  if (!array.is<Reference>() || array.is_local()) return 0;
  const int site = cx.errors.site(std::move(warning));
  const Frame* maker = array.get<Reference>().maker;
  const auto given = cx.subscripts.find(offset);
  cx.program.sites.back().array = {array.extents, info(array.type).parts,
                                   given != cx.subscripts.end() ? given->second : ir::Values{},
                                   maker != nullptr && maker->in_prelude};
  return site;
}

void store_element(Lowering& cx, const Array& array, ir::Value offset, const Scalar& value) {
  int part = 0;
  for (const ir::Value stored : stored_parts(cx.b, value)) {
    cx.b.store(array.pointer, memory_offset(cx.b, array, offset, part++), stored,
               access_site(cx, array, offset));
  }
}

Labels as_labels(Lowering& cx, const Value& names) {
  if (names.as<Null>() != nullptr) return {};
  const Array array = flatten(cx.b, names, RType::String);
  return {array.pointer, array.flat().exists ? array.flat().exists : cx.f.boolean(true)};
}

}  // namespace gk::front
