// Which thread this is.
#include "front/handlers/families.h"

namespace gk::front {
namespace {

using ir::Geometry;

template <Geometry kWhich>
Value lower_geometry(Lowering& cx, const Call& /*call*/) {
  List axes{{}, {"x", "y", "z"}};
  for (int axis = 0; axis < 3; ++axis) {
    axes.elements.emplace_back(known(cx.b, RType::Integer, cx.b.geometry(kWhich, axis)));
  }
  return axes;
}

Value lower_global_index(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const auto wide = [&](Geometry which, int axis) {
    return b.convert(b.geometry(which, axis), ir::Type::Int64);
  };
  const double d =
      call.given("d") != nullptr ? constant_value(cx.f, cx.number(call["d"])).value_or(0) : 1;
  if (d != 1 && d != 2 && d != 3)
    cx.refuse("The dimension of `globalIndex()` must be the constant 1, 2 or 3.");
  const int axis = static_cast<int>(d) - 1;
  const ir::Value before = b.mul(wide(Geometry::BlockIndex, axis), wide(Geometry::BlockSize, axis));
  const ir::Value offset = b.add(before, wide(Geometry::ThreadIndex, axis));
  return known(b, RType::Int64, b.add(offset, b.like(offset, 1)));
}

}  // namespace

Handlers thread_handlers() {
  constexpr auto kVariable = Handler::Use::Variable;
  return {
      {"threadIdx", {}, lower_geometry<Geometry::ThreadIndex>, kVariable},
      {"blockIdx", {}, lower_geometry<Geometry::BlockIndex>, kVariable},
      {"blockDim", {}, lower_geometry<Geometry::BlockSize>, kVariable},
      {"gridDim", {}, lower_geometry<Geometry::GridSize>, kVariable},
      {"globalIndex", {"d"}, lower_global_index},
  };
}

}  // namespace gk::front
