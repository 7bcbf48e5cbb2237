// How the prelude takes vectors apart and puts them together: shapes, labels, attributes and types.
// Nothing here is checked.
#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

Scalar number(Lowering& cx, ir::Value value) { return known(cx.b, RType::Int64, value); }
Scalar number(Lowering& cx, std::size_t value) {
  return number(cx, cx.f.integer(Type::Int64, static_cast<std::int64_t>(value)));
}

Array array_argument(Lowering& cx, const Value& x) {
  const auto* optional = x.as<OptionalScalar>();
  const std::optional<RType> type = optional != nullptr ? optional->scalar.type : element_type(x);
  if (!type && x.as<Null>() == nullptr)
    cx.errors.refuse("Numbers are needed, but this is " + describe(x) + ".", conversion_hint(x));
  if (const auto* array = x.as<Array>()) {
    cx.inputs.will_snapshot(*array);
    if (!array->is<FlatArray>()) length_of(cx, x);
    if (array->is<Reference>())
      return make_map(cx, array->length, cx.b.like(array->length, 1),
                      [&](ir::Value k, ir::Value, ir::Value) { return element_at(cx, x, k); });
  }
  return flatten(cx.b, x, type.value_or(RType::Logical));
}

// A change to the shape or the names of `x` keeps its type tag.
template <Value (*kChange)(Lowering&, const Call&, Value)>
Value keeping_tag(Lowering& cx, const Call& call) {
  const Value x = cx.evaluate(call["x"]);
  return with_tag(cx.f, kChange(cx, call, untagged(x)), x.tag);
}

Value lower_kind(Lowering& cx, const Call& call) {
  const Value x = cx.lower_as_held(call["x"]);
  if (const auto* record = x.as<Record>()) return Text{info(record->kind).name};
  if (const auto* external = x.as<ExternalList>())
    return Text{Rf_inherits(external->object, "data.frame") ? "frame" : "list"};
  if (x.as<List>() != nullptr) return Text{"list"};
  if (x.as<Null>() != nullptr) return Text{"null"};
  if (x.as<Text>() != nullptr) return Text{"text"};
  if (x.as<Callable>() != nullptr) return Text{"function"};
  if (x.as<Scalar>() != nullptr) return Text{"scalar"};
  if (x.as<Vector>() != nullptr) return Text{"short"};
  const auto* sequence = x.as<Sequence>();
  if (sequence != nullptr && !sequence->pointer && cx.f.type(sequence->step) == Type::Int64)
    return Text{"range"};
  return Text{element_type(x) || x.as<OptionalScalar>() != nullptr ? "array" : "other"};
}

// The first number of a range, and its step.
Value lower_range(Lowering& cx, const Call& call) {
  const Sequence range = lower_to<Sequence>(cx, call["x"]);
  const ir::Value first = cx.b.convert(
      sequence_element(
          cx.b, {RType::Int64, range.is_reversed, range.length, {}, range.first, range.step, {}},
          cx.b.like(range.length, 0))
          .number,
      Type::Int64);
  return List{{number(cx, first),
               number(cx, range.is_reversed ? cx.b.apply(Op::Neg, {range.step}) : range.step)},
              {"first", "step"}};
}

Value lower_rank(Lowering& cx, const Call& call) {
  const Value x = cx.lower_as_held(call["x"]);
  return number(cx, x.as<Array>() != nullptr ? x.as<Array>()->extents.size() : 0);
}

// A vector counts as a matrix of one column.
Value lower_extent(Lowering& cx, const Call& call) {
  const Value x = as_data(cx, cx.lower_as_held(call["x"]));
  const std::size_t axis = constant_argument(cx, call["axis"]) - 1;
  const auto* array = x.as<Array>();
  if (array != nullptr && axis < array->extents.size()) return number(cx, array->extents[axis]);
  if (axis > 0) return number(cx, std::size_t{1});
  return number(cx, element_type(x) ? length_of(cx, x) : array_argument(cx, x).length);
}

// The same elements with these extents, and no labels. With `has_dim` FALSE it is a plain vector.
Value lower_shaped(Lowering& cx, const Call& call, Value x) {
  x = as_data(cx, std::move(x));
  const Value dim = call.given("dim") != nullptr ? cx.lower(call["dim"]) : Null{};
  const ir::Value has_dim =
      call.given("has_dim") != nullptr ? cx.condition(call["has_dim"]) : cx.f.boolean(true);
  const bool is_plain = dim.as<Null>() != nullptr || cx.f.equals(has_dim, 0);
  if (auto vector = as_vector(x); vector && is_plain) {
    for (Scalar& element : vector->elements) element.label = {};
    return combine(cx, {vector->elements, {}});
  }
  if (is_plain && (x.as<Sequence>() != nullptr || x.as<Null>() != nullptr)) return x;
  const Array old = array_argument(cx, x);
  Array array = flat_array(old.type, old.pointer, old.length);
  if (is_plain) {
    array.get<FlatArray>().exists = old.flat().exists;
    array.inputs = old.inputs;
    return cx.f.equals(array.length, 1) ? Value(element_at(cx, array, cx.b.like(array.length, 0)))
                                        : array;
  }
  for (const Scalar& extent : elements_of(cx, dim, R_NilValue))
    array.extents.push_back(cx.b.convert(extent.number, Type::Int64));
  if (!cx.f.equals(has_dim, 1)) {
    array.get<FlatArray>().has_dim = has_dim;
    for (std::size_t axis = 0; axis < array.extents.size(); ++axis)
      array.extents[axis] = cx.b.select(has_dim, array.extents[axis],
                                        axis == 0 ? array.length : cx.b.like(array.length, 1));
  }
  const auto [rows, columns] = space_of(cx.b, array);
  array.length = cx.b.mul(rows, columns);
  return array;
}

// The names along an axis, for a value of any shape.
Value lower_labels(Lowering& cx, const Call& call) {
  const Value x = cx.lower_as_held(call["x"]);
  const std::size_t axis = constant_argument(cx, call["axis"]) - 1;
  if (const auto* array = x.as<Array>()) return labels_value(cx.b, *array, axis);
  const auto vector = as_vector(x);
  if (!vector || axis > 0) return Null{};
  Vector names;
  for (const Scalar& element : vector->elements) {
    if (!element.label || !cx.f.is_constant(element.label) || cx.f.equals(element.label, 0))
      return labels_value(cx.b, listed(cx.b, element.type, vector->elements), 0);
    names.elements.push_back(known(cx.b, RType::String, element.label));
  }
  return combine(cx, std::move(names));
}

// Each of `...` is NULL, or strings as many as its axis is long.
Value lower_labelled(Lowering& cx, const Call& call, Value x) {
  x = as_data(cx, std::move(x));
  std::vector<Value> given;
  for (const Argument& argument : call.dots())
    given.push_back(as_data(cx, cx.lower(argument.expression)));
  const auto is_null = [](const Value& names) { return names.as<Null>() != nullptr; };
  const bool has_none = std::all_of(given.begin(), given.end(), is_null);
  if (has_none && x.as<Array>() == nullptr && !as_vector(x)) return x;
  if (auto vector = as_vector(x)) {
    const Labels labels = as_labels(cx, given.at(0));
    std::int64_t k = 0;
    for (Scalar& element : vector->elements) {
      const ir::Value offset = cx.f.integer(Type::Int64, k++);
      if (has_none) element.label = {};
      if (has_none) continue;
      element.label = cx.flow
                          .branch(
                              labels.exists,
                              [&] {
                                return number(cx, cx.element(element_type(given[0])
                                                                 ? element_at(cx, given[0], offset)
                                                                 : given[0])
                                                      .number);
                              },
                              [&] { return number(cx, std::size_t{0}); })
                          .as<Scalar>()
                          ->number;
    }
    return combine(cx, std::move(*vector));
  }
  if (has_none && x.as<Array>() != nullptr && !x.as<Array>()->is<FlatArray>()) return x;
  Array array = array_argument(cx, x);
  array.get<FlatArray>().labels.assign(axes_of(array), {});
  for (std::size_t axis = 0; axis < std::min(given.size(), axes_of(array)); ++axis)
    array.get<FlatArray>().labels[axis] = as_labels(cx, given[axis]);
  return array;
}

Value lower_attributed(Lowering& cx, const Call& call, Value x) {
  const List attributes = lower_to<List>(cx, call["attributes"]);
  if (attributes.names.empty() && !is_flat(x)) return x;
  Array array = array_argument(cx, x);
  array.get<FlatArray>().attributes =
      attributes.names.empty() ? nullptr : std::make_shared<const List>(attributes);
  return array;
}

Value lower_attributes(Lowering& cx, const Call& call) {
  const Value x = cx.lower_as_held(call["x"]);
  if (const auto* external = x.as<ExternalList>()) return cx.inputs.attributes_of(*external);
  return x.as<Array>() != nullptr && x.as<Array>()->flat().attributes
             ? *x.as<Array>()->flat().attributes
             : List{};
}

// The attribute that a placeholder stands for. NULL if its owner is known only at run time.
Value lower_carried(Lowering& cx, const Call& call) {
  const Value given = cx.lower(call["placeholder"]);
  const std::string name = lower_to<Text>(cx, call["name"]).text();
  const auto* scalar = given.as<Scalar>();
  const auto position = scalar != nullptr ? constant_value(cx.f, *scalar) : std::nullopt;
  if (!position) return Null{};
  const AccessPath owner = cx.program.attribute_owners.at(static_cast<std::size_t>(*position) - 1);
  return cx.inputs.element_of({owner, cx.inputs.peek(owner)},
                              {AccessPath::Step::Kind::Attribute, name}, '@' + name);
}

// An NA of the type that holds the elements of all the arguments.
Value lower_na(Lowering& cx, const Call& call) {
  std::optional<Scalar> model;
  for (const Argument& argument : call.dots()) {
    const Value x = as_data(cx, cx.lower(argument.expression));
    if (x.as<Null>() != nullptr) continue;
    const auto vector = as_vector(x);
    const Scalar own =
        vector ? vector->elements[0]
               : Scalar{element_type(x) ? *element_type(x) : array_argument(cx, x).type, {}, {}};
    if (model) require_alike(cx, model->type, own.type);
    model = model ? common_model(*model, own) : own;
  }
  Scalar absent = na(cx.b, model ? model->type : RType::Logical);
  absent.is_literal = model && model->is_literal;
  return absent;
}

// Converts `x` to the type of `model`, which is at least as wide.
Value lower_widened(Lowering& cx, const Call& call) {
  const Value x = as_data(cx, cx.lower(call["x"]));
  const RType type = cx.element(cx.lower(call["model"])).type;
  if (element_type(x) == type) return x;
  auto vector = as_vector(x);
  if (!vector)
    return flatten(cx.b, x.as<Array>() != nullptr ? Value(array_argument(cx, x)) : x, type);
  for (Scalar& element : vector->elements) {
    const ir::Value label = element.label;
    element = promote(cx.b, element, type);
    element.label = label;
  }
  return combine(cx, std::move(*vector));
}

// Both are evaluated, and a test that is NA counts as FALSE.
Value lower_select(Lowering& cx, const Call& call) {
  const ir::Value test = to_logical(cx.b, cx.scalar(call["test"])).number;
  const Scalar yes = cx.element(as_data(cx, cx.lower(call["yes"])));
  const Scalar no = cx.element(as_data(cx, cx.lower(call["no"])));
  require_alike(cx, yes.type, no.type);
  return select(cx.b, test, yes, no);
}

// A position as an offset. NA and numbers beyond 2^60 give -1.
Value lower_as_offset(Lowering& cx, const Call& call) {
  const Scalar x = cx.number(call["x"]);
  const ir::Value position = truncated(cx, promote(cx.b, x, std::max(x.type, RType::Integer)));
  return number(cx, cx.b.sub(cx.b.select(x.missing, cx.b.like(position, 0), position),
                             cx.b.like(position, 1)));
}

// Asserts that the number is not NA, so that no later code tests for that.
Value lower_present(Lowering& cx, const Call& call) {
  const Scalar x = cx.element(cx.lower(call["x"]));
  Scalar result = x;
  result.missing = cx.f.boolean(false);
  return result;
}

Value lower_no_label(Lowering& cx, const Call& /*call*/) {
  return known(cx.b, RType::String, cx.f.integer(Type::Int64, 0));
}

}  // namespace

std::size_t constant_argument(Lowering& cx, SEXP expression) {
  const std::optional<double> value = constant_value(cx.f, cx.number(expression));
  if (!value) cx.errors.refuse("This must be a constant, such as 1 or 2.");
  return static_cast<std::size_t>(*value);
}

Builtins structure_builtins() {
  return {
      {".kind", {"x"}, lower_kind, kPrimitive},
      {".range", {"x"}, lower_range, kPrimitive},
      {".rank", {"x"}, lower_rank, kPrimitive},
      {".extent", {"x", "axis"}, lower_extent, kPrimitive},
      {".shaped", {"x", "dim", "has_dim"}, keeping_tag<lower_shaped>, kPrimitive},
      {".labels", {"x", "axis"}, lower_labels, kPrimitive},
      {".labelled", {"x", "..."}, keeping_tag<lower_labelled>, kPrimitive},
      {".attributed", {"x", "attributes"}, keeping_tag<lower_attributed>, kPrimitive},
      {".attributes", {"x"}, lower_attributes, kPrimitive},
      {".carried", {"placeholder", "name"}, lower_carried, kPrimitive},
      {".na", {"..."}, lower_na, kPrimitive},
      {".widened", {"x", "model"}, lower_widened, kPrimitive},
      {".select", {"test", "yes", "no"}, lower_select, kPrimitive},
      {".as_offset", {"x"}, lower_as_offset, kPrimitive},
      {".present", {"x"}, lower_present, kPrimitive},
      {".no_label", {}, lower_no_label, kPrimitive},
  };
}

}  // namespace gk::front
