// Which thread this is.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

using ir::Geometry;

template <Geometry kWhich>
Value lower_geometry(Lowering& cx, const Call& /*call*/) {
  if (kWhich == Geometry::BlockSize || kWhich == Geometry::GridSize)
    cx.program.needs_whole_blocks = true;
  List axes{{}, {"x", "y", "z"}};
  for (int axis = 0; axis < 3; ++axis) {
    axes.elements.emplace_back(known(cx.b, RType::Integer, cx.b.geometry(kWhich, axis)));
  }
  return axes;
}

Value lower_global_index(Lowering& cx, const Call& call) {
  if (cx.is_whole_function())
    cx.errors.refuse("A function for `gpuFunction()` runs once, and has no `globalIndex()`.",
                     "Write it as a kernel, for `compileGPUKernel()`.");
  const double d =
      call.given("d") != nullptr ? constant_value(cx.f, cx.number(call["d"])).value_or(0) : 1;
  if (d != 1 && d != 2 && d != 3) {
    cx.errors.refuse("The dimension of `globalIndex()` must be the constant 1, 2 or 3.");
  }
  const ir::Value offset = global_offset(cx.b, static_cast<int>(d) - 1);
  return known(cx.b, RType::Int64, cx.b.add(offset, cx.b.like(offset, 1)));
}

}  // namespace

Builtins thread_builtins() {
  return {
      {"threadIdx", {}, lower_geometry<Geometry::ThreadIndex>, kVariable},
      {"blockIdx", {}, lower_geometry<Geometry::BlockIndex>, kVariable},
      {"blockDim", {}, lower_geometry<Geometry::BlockSize>, kVariable},
      {"gridDim", {}, lower_geometry<Geometry::GridSize>, kVariable},
      {"globalIndex", {"d"}, lower_global_index},
  };
}

}  // namespace gk::front
