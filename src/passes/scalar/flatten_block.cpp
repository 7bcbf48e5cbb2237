// Linearises the block. Lanes lie along x, but a warp is 32 consecutive threads of the whole block,
// and may span its rows. So a kernel that uses warps runs as one long row. For blocks of 8 by 8:
//
//   threadIdx.x    =>    threadIdx.x %% 8
//   threadIdx.y    =>    threadIdx.x %/% 8 %% 8
#include "ir/builder.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

void flatten_region(Function& function, Region& region, const Dim3& block) {
  for (auto node = region.begin(); node != region.end(); ++node) {
    for (Region& inner : node->regions) flatten_region(function, inner, block);
    if (node->op != Op::Geometry) continue;
    const auto [which, axis] = node->get<GeometryQuery>();
    if (which != Geometry::ThreadIndex && which != Geometry::BlockSize) continue;
    Builder b(function, region, node);
    Value value = function.integer(Type::Int32, block[axis]);
    if (which == Geometry::ThreadIndex) {
      const std::int64_t step = axis == 0 ? 1 : axis == 1 ? block[0] : block[0] * block[1];
      const Value row =
          b.apply(Op::FloorDiv, {b.geometry(Geometry::ThreadIndex, 0), b.like(value, step)});
      value = b.apply(Op::FloorMod, {row, value});
    }
    node->become(Op::Convert);
    node->operands = {value};
  }
}

}  // namespace

bool flatten_block(Function& function) {
  if (!function.block_size || !uses_warps(function)) return false;
  const Dim3 block = *function.block_size;
  if (block[0] % kWarpSize == 0 || block[0] == volume(block)) return false;
  flatten_region(function, function.body.regions[0], block);
  function.block_size = {volume(block), 1, 1};
  return true;
}

}  // namespace gk::passes
