// Loop-invariant code motion, of cheap arithmetic and of loads from arrays that nothing writes.
//
//   loop {                                %v = if (within %i + 1, %x.length) { load %x, %i }
//     check (%i is in bounds)       =>    loop {
//     %v = load %x, %i                      check (%i is in bounds)
//   }                                     }
//
// The loop may not run and the check stays where it is, so the hoisted load needs a guard. LLVM
// cannot do this, as it does not know the lengths of arrays.
#include "analysis/invariants.h"
#include "ir/rewrite.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {

using namespace ir;

bool hoist_invariants(Function& f) {
  IdMap<Value> lengths;  // Of the arrays that nothing writes.
  for (const Parameter& parameter : f.parameters) {
    if (parameter.read_only && parameter.length) lengths[parameter.value.id] = parameter.length;
  }
  const LoopInvariants::Filter may_move = [&](const Node& node, bool /*always_runs*/) {
    return info(node.op).effect == Effect::None ||
           (node.op == Op::Load && lengths.find(node.operands[0].id) != nullptr);
  };

  LoopInvariants invariants(f);
  IdSet hoisted;
  bool has_changed = false;
  for_each_node(f.body, [&](Region& outside, Region::iterator loop) {
    if (loop->op != Op::Loop) return;
    for (const auto& [region, node] : invariants.find(*loop, may_move)) {
      outside.splice(loop, *region, node);
      hoisted.insert(node->result().id);
      has_changed = true;
    }
  });
  if (!has_changed) return false;

  // A load may leave several loops, so it is guarded once it has come to rest.
  for_each_node(f.body, [&](Region& region, Region::iterator load) {
    if (load->op != Op::Load || !hoisted.contains(load->result().id)) return;
    Builder b(f, region, load);
    const Value position = b.add(load->operands[1], i64(b, 1));
    run_only_if(b, b.apply(Op::Within, {position, lengths[load->operands[0].id]}), load,
                {f.undefined(f.type(load->result()))});
  });
  return true;
}

}  // namespace gk::passes
