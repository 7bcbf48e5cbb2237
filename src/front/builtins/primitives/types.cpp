// How the prelude asks about types and constants.
#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"

namespace gk::front {
namespace {

Scalar with_type_of(Lowering& cx, const Scalar& value, const std::vector<Scalar>& models) {
  const Scalar model = real_model(cx, models);
  Scalar result = promote(cx.b, value, model.type);
  result.is_literal = model.is_literal;
  result.input = -1;
  return result;
}

Value lower_real(Lowering& cx, const Call& call) {
  const Scalar x = cx.number(call["x"]);
  return with_type_of(cx, x, {x});
}

Value lower_like(Lowering& cx, const Call& call) {
  const Scalar x = cx.number(call["x"]);
  std::vector<Scalar> models;
  for (const Argument& argument : call.dots()) models.push_back(cx.number(argument.expression));
  return with_type_of(cx, x, models);
}

Value lower_is_constant(Lowering& cx, const Call& call) {
  const Value value = cx.lower(call["x"]);
  const auto* x = value.as<Scalar>();
  if (x != nullptr) cx.inputs.want_constant(x->number);
  return known(
      cx.b, RType::Logical,
      cx.f.boolean(x != nullptr && cx.f.is_constant(x->number) && cx.f.is_constant(x->missing)));
}

Value lower_is_float(Lowering& cx, const Call& call) {
  return known(cx.b, RType::Logical,
               cx.f.boolean(element_type(cx.lower(call["x"])) == RType::Float));
}

Value lower_is_wide(Lowering& cx, const Call& call) {
  return known(cx.b, RType::Logical,
               cx.f.boolean(element_type(cx.lower(call["x"])) == RType::Int64));
}

// Whether a value can take the type of `model` as `vapply()` allows. A wide integer is an integer.
Value lower_fits_in(Lowering& cx, const Call& call) {
  const auto type_of = [&](const char* formal) {
    const auto type = element_type(as_data(cx, cx.lower(call[formal])));
    return type == RType::Int64 ? RType::Integer : type == RType::Float ? RType::Double : type;
  };
  const auto own = type_of("x");
  const auto wanted = type_of("model");
  return known(
      cx.b, RType::Logical,
      cx.f.boolean(own == wanted || (own > RType::Raw && own < wanted && wanted != RType::String)));
}

// Converts to an integer type without a range check. With `kKeepsNa`, NA stays NA.
template <RType kType, bool kKeepsNa>
Value lower_unchecked(Lowering& cx, const Call& call) {
  const Scalar x = cx.number(call["x"]);
  return Scalar{kType, cx.b.convert(x.number, machine_type(kType)),
                kKeepsNa ? is_na(cx.b, x) : cx.f.boolean(false)};
}

// 2 to the power of an integer from 0 to 62.
Value lower_bit(Lowering& cx, const Call& call) {
  const ir::Value place = cx.b.convert(cx.number(call["k"]).number, ir::Type::Int64);
  return known(cx.b, RType::Int64, cx.b.apply(ir::Op::ShiftLeft, {cx.b.like(place, 1), place}));
}

// `is.unsorted()` of an input array, which R computes at each launch. FALSE for any other value.
Value lower_is_unsorted(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  const auto* array = x.as<Array>();
  if (array == nullptr || array->inputs.size() != 1 || !cx.inputs.is_for_launch()) {
    return known(cx.b, RType::Logical, cx.f.boolean(false));
  }
  const AccessPath source = cx.program.inputs[*array->inputs.begin()].source;
  return cx.inputs.element_of({source, cx.inputs.peek(source)},
                              {AccessPath::Step::Kind::Unsorted, ""}, ".unsorted");
}

Value lower_warp_size(Lowering& cx, const Call& /*call*/) {
  return known(cx.b, RType::Integer, cx.f.integer(ir::Type::Int32, ir::kWarpSize));
}

Value lower_type_of(Lowering& cx, const Call& call) { return TypeName{cx.scalar(call["x"]).type}; }

}  // namespace

Builtins type_builtins() {
  return {
      {".real", {"x"}, lower_real, kPrimitive},
      {".like", {"x", "..."}, lower_like, kPrimitive},
      {".is_constant", {"x"}, lower_is_constant, kPrimitive},
      {".type_of", {"x"}, lower_type_of, kPrimitive},
      {".bit", {"k"}, lower_bit, kPrimitive},
      {".is_unsorted", {"x"}, lower_is_unsorted, kPrimitive},
      {".warp_size", {}, lower_warp_size, kPrimitive},
      {".is_wide", {"x"}, lower_is_wide, kPrimitive},
      {".fits_in", {"x", "model"}, lower_fits_in, kPrimitive},
      {".narrow", {"x"}, lower_unchecked<RType::Integer, false>, kPrimitive},
      {".narrow_or_na", {"x"}, lower_unchecked<RType::Integer, true>, kPrimitive},
      {".integral", {"x"}, lower_unchecked<RType::Int64, false>, kPrimitive},
      {".is_float", {"x"}, lower_is_float, kPrimitive},
  };
}

}  // namespace gk::front
