// Linearises subscripts, once no pass needs to tell the row from the column.
//
//   %k = offset %i, %j, %rows    =>    %k = add %i, (mul %j, %rows)
#include "passes/array/passes.h"

namespace gk::array_passes {

void expand_offsets(Function& function) {
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (node->op != Op::Offset) return;
    const Values in = node->operands;
    node->operands = {in[0], Builder(function, region, node).mul(in[1], in[2])};
    node->become(Op::Add);
  });
}

}  // namespace gk::array_passes
