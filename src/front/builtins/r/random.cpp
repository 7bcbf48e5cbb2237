// Uniform draws, from which the prelude makes the other distributions, and draws from R's own
// generator.
#include <algorithm>

#include "front/builtins/families.h"
#include "front/eval/philox.h"

namespace gk::front {
namespace {

using ir::Type;

Value lower_uniform_pair(Lowering& cx, const Call& /*call*/) {
  const auto [first, second] = draw_block(cx, cx.random.count_block());
  return Vector{{known(cx.b, RType::Double, first), known(cx.b, RType::Double, second)}, {}};
}

Value lower_uniform(Lowering& cx, const Call& /*call*/) {
  ir::Builder& b = cx.b;
  const ir::Value count = cx.random.count_draw();
  const auto from_new_block = [&]() -> Value {
    const auto [first, second] = draw_block(cx, count);
    cx.random.exchange_spare_draw(second);
    return known(b, RType::Double, first);
  };
  const auto from_spare = [&]() -> Value {
    return known(b, RType::Double, cx.random.exchange_spare_draw(cx.f.real(Type::Double, 0)));
  };
  return cx.flow.branch(b.equal(b.and_(count, b.like(count, 1)), b.like(count, 0)), from_new_block,
                        from_spare);
}

Value lower_draws_from_r(Lowering& cx, const Call& /*call*/) {
  return known(cx.b, RType::Logical, cx.f.boolean(cx.r_draws.are_wanted()));
}

Value lower_draw(Lowering& cx, const Call& call) {
  const std::string name = lower_to<Text>(cx, call["what"]).text();
  ir::Values operands;
  for (const Argument& argument : call.dots())
    operands.push_back(promote(cx.b, cx.number(argument.expression), RType::Double).number);
  const auto which = static_cast<ir::Draw>(
      std::find(ir::kDrawNames.begin(), ir::kDrawNames.end(), name) - ir::kDrawNames.begin());
  return known(cx.b, RType::Double, cx.r_draws.draw(which, std::move(operands)));
}

}  // namespace

Builtins random_builtins() {
  return {
      {".draw", {"what", "..."}, lower_draw, kPrimitive},
      {".draws_from_r", {}, lower_draws_from_r, kPrimitive},
      {".uniform", {}, lower_uniform, kPrimitive},
      {".uniform_pair", {}, lower_uniform_pair, kPrimitive},
  };
}

}  // namespace gk::front
