#include "analysis/effects.h"

#include "ir/rewrite.h"

namespace gk::passes {

using namespace ir;

Effects effects_of(const Node& node) {
  Effects does;
  IdSet labels;
  IdSet tables;
  walk(node, [&](const Node& inner) {
    if (inner.op == Op::Table) tables.insert(inner.result().id);
    if (is_pure(inner.op)) return;
    if (is_construct(inner.op)) {
      labels.insert(inner.label);
    } else if (inner.op == Op::Check || inner.op == Op::Fail) {
      does.fails = true;
      does.speculates = does.speculates || inner.role == Role::Speculation ||
                        inner.role == Role::PerformanceGuard;
    } else if (inner.op == Op::Warn) {
      does.warns = true;
    } else if (inner.op == Op::Load) {
      does.loads = does.loads || !tables.contains(inner.operands[0].id);
    } else if (inner.op == Op::Exit) {
      does.escapes = does.escapes || !labels.contains(inner.label);
    } else if (info(inner.op).effect == Effect::SideEffect || inner.op == Op::Allocate) {
      does.acts = true;
    }
  });
  does.escapes = does.escapes || node.op == Op::Next;
  return does;
}

bool may_not_end(const Node& node) {
  return contains(
      node, [](const Node& inner) { return inner.op == Op::Loop && inner.role != Role::Counted; });
}

bool precedes_checks(const Function& function, const Node& node) {
  const Effects does = effects_of(node);
  return does.speculates || (does.warns && function.is_whole_function);
}

}  // namespace gk::passes
