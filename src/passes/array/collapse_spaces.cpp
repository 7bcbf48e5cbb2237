#include <algorithm>

#include "passes/array/loops.h"
#include "passes/array/passes.h"

namespace gk::array_passes {

void collapse(Function& f, Region& region, Region::iterator over) {
  const Value offset = f.add_value(Type::Int64);
  const Value rows = over->operands[0];
  Substitution same;
  walk(*over, [&](const Node& node) {
    if (is_own_offset(node, *over)) same.set(node.result(), offset);
  });
  Builder inside(f, over->regions[0], over->regions[0].begin());
  same.set(over->parameters[0], inside.apply(Op::FloorMod, {offset, rows}));
  same.set(over->parameters[1], inside.apply(Op::FloorDiv, {offset, rows}));
  same.apply(*over);
  Builder before(f, region, over);
  over->operands = {before.mul(rows, over->operands[1]), i64(before, 1)};
  over->parameters = {offset, f.add_value(Type::Int64)};
}

void collapse_spaces(Function& function) {
  for_each_node(function.body, [&](Region& region, Region::iterator over) {
    if (over->op != Op::ParallelFor || function.equals(over->operands[1], 1)) return;
    bool is_flat = true;
    walk(*over, [&](const Node& node) {
      is_flat = is_flat && (is_own_offset(node, *over) ||
                            std::find_first_of(node.operands.begin(), node.operands.end(),
                                               over->parameters.begin(),
                                               over->parameters.end()) == node.operands.end());
    });
    if (is_flat) collapse(function, region, over);
  });
}

}  // namespace gk::array_passes
