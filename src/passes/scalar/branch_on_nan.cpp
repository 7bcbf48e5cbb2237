// The rules for NA and NaN, as in `max()`, take several operations that matter only if an operand
// is a NaN. In a scalar thread's inner loop, a branch that is seldom taken skips them.
//
//   %c = and (unordered %a, %b), %more       %r = if (unordered %a, %b) [rare] { select %c, %x, %y
//   } %r = select %c, %x, %y             =>         else { %y }
//
// LLVM then sinks into the branch whatever only it uses.
#include "analysis/counted_loop.h"
#include "ir/rewrite.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// A test for NaN that is one of the terms of this conjunction, or no value.
Value nan_test_in(const DefUse& def_use, Value condition) {
  const Node* both = def_use.definition(condition, Op::And);
  for (const Value term : both != nullptr ? both->operands : Values{}) {
    if (def_use.definition(term, Op::Unordered) != nullptr) return term;
  }
  return {};
}

}  // namespace

bool branch_on_nan(Function& function) {
  const DefUse def_use(function);
  bool has_changed = false;
  for_each_innermost_loop(function.body, [&](Region& /*outside*/, Region::iterator loop) {
    if (loop->role == Role::Remainder) return;
    for_each_node(*loop, [&](Region& region, Region::iterator node) {
      const Value test = node->op == Op::Select && is_real(function.type(node->result()))
                             ? nan_test_in(def_use, node->operands[0])
                             : Value{};
      if (!test) return;
      const auto following = std::next(node);
      Builder b(function, region, node);
      run_only_if(b, test, node, {node->operands[2]});
      std::prev(following)->role = Role::Rare;
      has_changed = true;
    });
  });
  return has_changed;
}

}  // namespace gk::passes
