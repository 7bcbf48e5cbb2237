// `length()`, `dim()` and their kin.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

using Step = AccessPath::Step;

Value lower_length(Lowering& cx, const Call& call) {
  const Value x = cx.lower_as_held(call["x"]);
  const ir::Value length = any_length(cx, x);
  if (!length)
    cx.errors.refuse("Cannot take the length of " + describe(x) + ".", conversion_hint(x));
  return known(cx.b, RType::Int64, length);
}

// Empty where R answers NULL.
std::vector<Scalar> dimensions(Lowering& cx, const Value& x) {
  std::vector<Scalar> extents;
  const auto* frame = x.as<ExternalList>();
  if (frame != nullptr) {
    const Value rows = cx.inputs.element_of(*frame, {Step::Kind::Rows, ""}, ".rows");
    if (rows.as<Scalar>() == nullptr) return extents;
    return {*rows.as<Scalar>(),
            *cx.inputs.element_of(*frame, {Step::Kind::Length, ""}, ".length").as<Scalar>()};
  }
  if (const auto* array = x.as<Array>()) {
    if (array->is<Reference>()) cx.inputs.need_hidden_parameters("An array's shape");
    for (const ir::Value extent : array->extents) {
      extents.push_back(known(cx.b, RType::Integer, cx.b.convert(extent, ir::Type::Int32)));
    }
  }
  return extents;
}

Value lower_dim(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  cx.inputs.want_array(x, 2);
  const std::vector<Scalar> extents = dimensions(cx, x);
  const Code absent = [] { return Null{}; };
  const auto* array = x.as<Array>();
  return cx.flow.branch(
      array != nullptr ? has_extents(cx, *array) : cx.f.boolean(!extents.empty()),
      [&] { return combine(cx, {extents, {}}); }, absent);
}

// `kLenient` takes a vector as one column, as NROW() and NCOL() do.
template <int kAxis, bool kLenient>
Value lower_extent(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  if (!kLenient) cx.inputs.want_array(x, 2);
  const std::vector<Scalar> extents = dimensions(cx, x);
  if (extents.size() > kAxis && !kLenient && x.as<Array>() != nullptr)
    cx.errors.check(
        has_extents(cx, *x.as<Array>()),
        {quoted(call.callee() + "()") + " needs a matrix, but this has become a vector."}, {},
        "Add `drop = FALSE` where it is subscripted.");
  if (extents.size() > kAxis) return extents[kAxis];
  if (extents.empty() && !kLenient && cx.is_whole_function() && element_type(x)) return Null{};
  if (!kLenient || !element_type(x)) {  // R answers NULL here, which a kernel cannot hold.
    cx.errors.refuse(quoted(call.callee() + "()") + " needs a matrix, but " +
                         mention(cx, call["x"], "this") + " is " + describe(x) + ".",
                     "Use `length()` for a vector.");
  }
  if (kAxis == 0) return known(cx.b, RType::Int64, length_of(cx, x));
  return known(cx.b, RType::Integer, cx.f.integer(ir::Type::Int32, 1));
}

}  // namespace

ir::Value any_length(Lowering& cx, const Value& x) {
  const auto constant = [&](std::size_t length) {
    return cx.f.integer(ir::Type::Int64, static_cast<std::int64_t>(length));
  };
  if (const auto* list = x.as<ExternalList>())
    return cx.b.convert(
        cx.inputs.element_of(*list, {Step::Kind::Length, ""}, ".length").as<Scalar>()->number,
        ir::Type::Int64);
  if (const auto* optional = x.as<OptionalScalar>())
    return cx.b.convert(optional->exists, ir::Type::Int64);
  if (const auto* list = x.as<List>()) return constant(list->elements.size());
  if (x.as<Text>() != nullptr) return constant(1);
  return x.as<Null>() != nullptr ? constant(0) : length_of(cx, x);
}

ir::Value has_extents(Lowering& cx, const Array& array) {
  ir::Value holds = cx.f.boolean(!array.extents.empty());
  for (const ir::Value flag : {array.flat().has_dim, array.flat().exists})
    holds = flag ? cx.b.and_(holds, flag) : holds;
  return holds;
}

Builtins shape_builtins() {
  return {
      {"length", {"x"}, lower_length, kPassesValues},
      {"dim", {"x"}, lower_dim, kPassesValues},
      {"nrow", {"x"}, lower_extent<0, false>, kPassesValues, nullptr, {}, {"dim"}},
      {"ncol", {"x"}, lower_extent<1, false>, kPassesValues, nullptr, {}, {"dim"}},
      {"NROW", {"x"}, lower_extent<0, true>, kPassesValues, nullptr, {}, {"dim", "length"}},
      {"NCOL", {"x"}, lower_extent<1, true>, kPassesValues, nullptr, {}, {"dim"}},
  };
}

}  // namespace gk::front
