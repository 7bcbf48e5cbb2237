// Records the result of uniformity analysis in the IR. The emitter then keeps a uniform value in a
// scalar register, loads at a linear offset with one instruction, and masks only divergent code.
//
//   %t: i32 = geometry threadIdx.x          %t: linear(1) i32 = geometry threadIdx.x
//   %i: i32 = mul %t, 2               =>    %i: linear(2) i32 = mul %t, 2
#include "analysis/uniformity.h"
#include "passes/scalar/passes.h"

namespace gk::passes {

void analyse_uniformity(ir::Function& function) {
  const UniformityInfo found = find_uniformity(function, Among::Lanes);
  for (ir::Value value{0}; value.id < function.value_count(); ++value.id)
    function[value].uniformity = found[value];
  ir::walk(function.body, [&](ir::Node& node) {
    node.divergent = ir::is_construct(node.op) && found.is_divergent(node);
  });
}

}  // namespace gk::passes
