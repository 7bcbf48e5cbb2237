#include "analysis/def_use.h"

#include <algorithm>

namespace gk::passes {

using ir::Node;
using ir::Op;
using ir::Value;

DefUse::DefUse(const ir::Function& function)
    : definitions_(function.value_count()), exits_(function.label_count()) {
  ir::walk(function.body, [&](const Node& node) {
    for (const Value value : node.results) definitions_[value.id] = &node;
    for (const Value value : node.parameters) definitions_[value.id] = &node;
    if (node.op == Op::Exit) exits_[node.label].push_back(&node);
  });
}

const Node* DefUse::definition(Value value, Op op) const {
  const Node* node = definition(value);
  return node != nullptr && node->op == op ? node : nullptr;
}

ir::Values DefUse::sources(Value value) const {
  const Node* node = definition(value);
  if (node == nullptr) return {};
  if (!ir::is_construct(node->op)) return node->operands;
  const auto position_in = [&](const ir::Values& values) -> std::size_t {
    return std::find(values.begin(), values.end(), value) - values.begin();
  };
  ir::Values sources;
  if (const std::size_t k = position_in(node->results); k < node->results.size()) {
    for (const Node* exit : exits(*node)) sources.push_back(exit->operands[k]);
    return sources;
  }
  const std::size_t k = position_in(node->parameters);
  sources.push_back(node->operands[k]);
  if (const Node* next = next_of(*node)) sources.push_back(next->operands[k]);
  return sources;
}

}  // namespace gk::passes
