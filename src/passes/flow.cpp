#include "passes/flow.h"

#include <algorithm>

#include "passes/passes.h"

namespace gk::passes {

using ir::Node;
using ir::Op;
using ir::Value;

Flow::Flow(const ir::Function& function)
    : definitions_(function.value_count()), exits_(function.label_count()) {
  ir::walk(function.body, [&](const Node& node) {
    for (const Value value : node.results) definitions_[value.id] = &node;
    for (const Value value : node.parameters) definitions_[value.id] = &node;
    if (node.op == Op::Exit) exits_[node.label].push_back(&node);
  });
}

const Node* Flow::definition(Value value, Op op) const {
  const Node* node = definition(value);
  return node != nullptr && node->op == op ? node : nullptr;
}

ir::Values Flow::sources(Value value) const {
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

std::vector<bool> find_index_parameters(const ir::Function& function) {
  const Flow flow(function);
  std::vector<bool> reached(function.value_count());
  const auto reach_from = [&](ir::Values pending) {
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      if (reached[value.id]) continue;
      reached[value.id] = true;
      if (flow.definition(value, Op::Load) != nullptr) continue;
      for (const Value source : flow.sources(value)) pending.push_back(source);
    }
  };
  ir::walk(function.body, [&](const Node& node) {
    if (node.op == Op::Load || node.op == Op::Store) reach_from({node.operands[1]});
  });
  // What an index or a counter is compared with is what bounds it.
  const std::vector<bool> in_subscript = reached;
  const auto counts = [&](Value value) {
    return flow.definition(value) != nullptr &&
           (in_subscript[value.id] || ir::is_integer(function.type(value)));
  };
  ir::walk(function.body, [&](const Node& node) {
    if (node.op != Op::Less && node.op != Op::LessEqual) return;
    if (counts(node.operands[0]) || counts(node.operands[1])) reach_from(node.operands);
  });
  std::vector<bool> found;
  found.reserve(function.parameters.size());
  for (const ir::Parameter& parameter : function.parameters) {
    found.push_back(reached[parameter.value.id]);
  }
  return found;
}

}  // namespace gk::passes
