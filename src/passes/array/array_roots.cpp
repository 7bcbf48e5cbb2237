#include "passes/array/array_roots.h"

#include "passes/array/parallel_for.h"

namespace gk::array_passes {

std::set<Value> roots_of(const Function& function, const passes::DefUse& def_use, Value pointer,
                         Value workspace) {
  std::set<Value> seen;
  std::set<Value> roots;
  for (Values pending = {pointer}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (function.type(value) != Type::Pointer || function.is_undefined(value) ||
        !seen.insert(value).second)
      continue;
    const Node* node = def_use.definition(value);
    const bool passes_on =
        node != nullptr && (is_construct(node->op) || node->op == Op::Select ||
                            (node->op == Op::Advance && node->operands[0] != workspace));
    if (!passes_on) roots.insert(value);
    for (const Value source : passes_on ? def_use.sources(value) : Values{})
      pending.push_back(source);
  }
  return roots;
}

}  // namespace gk::array_passes
