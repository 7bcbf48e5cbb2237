// Lets a launch run a slice of a kernel's grid, while the kernel sees the whole.
//
//   geometry blockIdx.x      =>      .first_x + geometry blockIdx.x
//   geometry gridDim.x               .grid_x
#include <algorithm>

#include "ir/rewrite.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {

using namespace ir;

void offset_blocks(Function& function) {
  const auto add_parameter = [&](const char* name, int axis, std::int64_t low, std::int64_t high) {
    Parameter& parameter = function.parameters.emplace_back();
    parameter.name = std::string(name) + "xyz"[axis];
    parameter.value = function.add_value(Type::Int32);
    parameter.bounds = {low, high};
    return parameter.value;
  };
  Dim3 most_blocks{};
  std::array<Value, 3> first;
  std::array<Value, 3> grid;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t threads = function.block_size.value()[axis];
    most_blocks[axis] = std::min<std::int64_t>(function.max_threads / threads, INT32_MAX);
    first[axis] = add_parameter(".first_", axis, 0, most_blocks[axis] - 1);
    grid[axis] = add_parameter(".grid_", axis, 1, most_blocks[axis]);
  }
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (node->op != Op::Geometry) return;
    const auto [which, axis] = node->get<GeometryQuery>();
    if (which == Geometry::GridSize) {
      node->become(Op::Convert);
      node->operands = {grid[axis]};
    } else if (which == Geometry::BlockIndex) {
      Builder b(function, region, node);
      const Value index = b.add(first[axis], b.geometry(which, axis));
      // The limits only tell range analysis what the launch ensures.
      const Value zero = b.like(index, 0);
      const Values limited = {b.apply(Op::Max, {index, zero}),
                              b.like(index, most_blocks[axis] - 1)};
      node->become(Op::Min);
      node->operands = limited;
    }
  });
}

}  // namespace gk::passes
