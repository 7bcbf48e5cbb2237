// Loop collapsing: a space whose iterations use only their offset becomes one long column.
//
//   parallel_for %i < %m, %j < %n {         parallel_for %k < %m * %n {
//     index %x, (offset %i, %j, %m)    =>     index %x, %k
//   }                                       }
#include <algorithm>

#include "passes/array/loops.h"
#include "passes/array/passes.h"

namespace gk::array_passes {

void collapse(Function& f, Region& region, Region::iterator loop) {
  const Value offset = f.add_value(Type::Int64);
  const Value rows = loop->operands[0];
  Substitution same;
  walk(*loop, [&](const Node& node) {
    if (is_own_offset(node, *loop)) same.set(node.result(), offset);
  });
  Builder inside(f, loop->regions[0], loop->regions[0].begin());
  same.set(loop->parameters[0], inside.apply(Op::FloorMod, {offset, rows}));
  same.set(loop->parameters[1], inside.apply(Op::FloorDiv, {offset, rows}));
  same.apply(*loop);
  Builder before(f, region, loop);
  loop->operands = {before.mul(rows, loop->operands[1]), i64(before, 1)};
  loop->parameters = {offset, f.add_value(Type::Int64)};
}

bool collapse_spaces(Function& function) {
  bool has_changed = false;
  for_each_node(function.body, [&](Region& region, Region::iterator loop) {
    if (loop->op != Op::ParallelFor || function.equals(loop->operands[1], 1)) return;
    bool is_flat = true;
    walk(*loop, [&](const Node& node) {
      is_flat = is_flat && (is_own_offset(node, *loop) ||
                            std::find_first_of(node.operands.begin(), node.operands.end(),
                                               loop->parameters.begin(),
                                               loop->parameters.end()) == node.operands.end());
    });
    if (is_flat) collapse(function, region, loop);
    has_changed = has_changed || is_flat;
  });
  return has_changed;
}

}  // namespace gk::array_passes
