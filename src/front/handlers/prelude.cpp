// How the prelude asks about types and constants.
#include "front/handlers/families.h"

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
  const Scalar x = cx.number(call["x"]);
  return known(cx.b, RType::Logical,
               cx.f.boolean(cx.f.is_constant(x.number) && cx.f.is_constant(x.missing)));
}

Value lower_is_float(Lowering& cx, const Call& call) {
  return known(cx.b, RType::Logical, cx.f.boolean(cx.number(call["x"]).type == RType::Float));
}

}  // namespace

Handlers prelude_handlers() {
  constexpr auto kPrelude = Handler::Use::Prelude;
  return {
      {".real", {"x"}, lower_real, kPrelude},
      {".like", {"x", "..."}, lower_like, kPrelude},
      {".is_constant", {"x"}, lower_is_constant, kPrelude},
      {".is_float", {"x"}, lower_is_float, kPrelude},
  };
}

}  // namespace gk::front
