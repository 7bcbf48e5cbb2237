// Guards the tail of the grid. The threads that only fill up the last block along an axis end at
// once, as the kernel gains this first node:
//
//   if L (blockIdx * blockDim + threadIdx < %limit) { exit L } else { exit the kernel }
#include "ir/builder.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {

using namespace ir;

void limit_threads(Function& function) {
  Region& body = function.body.regions[0];
  Builder b(function, body, body.begin());
  Value is_wanted = function.boolean(true);
  for (int axis = 0; axis < 3; ++axis) {
    Parameter& limit = function.parameters.emplace_back();
    limit.name = std::string(".threads_") + "xyz"[axis];
    limit.value = function.add_value(Type::Int64);
    limit.bounds = {1, function.max_threads};
    if (function.block_size.value()[axis] == 1) continue;
    const auto wide = [&](Geometry which) {
      return b.convert(b.geometry(which, axis), Type::Int64);
    };
    const Value block = wide(Geometry::BlockIndex);
    const Value before = b.mul(block, wide(Geometry::BlockSize));
    is_wanted = b.and_(is_wanted, b.less(b.add(before, wide(Geometry::ThreadIndex)), limit.value));
  }
  when(b, b.not_(is_wanted), [&] { b.exit(function.body.label); });
}

}  // namespace gk::passes
