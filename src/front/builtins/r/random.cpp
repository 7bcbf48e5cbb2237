// Uniform draws. The prelude makes the other distributions from them.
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

}  // namespace

Builtins random_builtins() {
  return {
      {".uniform", {}, lower_uniform, kPrimitive},
      {".uniform_pair", {}, lower_uniform_pair, kPrimitive},
  };
}

}  // namespace gk::front
