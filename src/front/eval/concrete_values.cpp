#include "front/eval/lowering.h"
#include "ir/fold.h"

namespace gk::front {

// New nodes are at the ends of regions.
void ConcreteValues::read_new_nodes(const ir::Region& region) {
  constexpr int kReach = 2000;
  int count = 0;
  for (auto node = region.rbegin(); node != region.rend() && ++count < kReach; ++node) {
    if (!ir::is_pure(node->op) || !std::holds_alternative<std::monostate>(node->attribute))
      continue;
    if (!definitions_.try_emplace(node->result().id, Definition{node->op, node->operands}).second)
      return;
  }
}

// It is known if all that it can come from, through any number of joins, are one constant.
ir::Value ConcreteValues::evaluate_choice(ir::Value value) {
  ir::Value common;
  std::set<ir::Value> seen = {value};
  for (ir::Values pending = {value}; !pending.empty();) {
    const ir::Value next = pending.back();
    pending.pop_back();
    const auto found = definitions_.find(next.id);
    if (found != definitions_.end() && !found->second.op) {
      for (const ir::Value source : found->second.operands) {
        if (seen.insert(source).second) pending.push_back(source);
      }
      if (--budget_ < 0) return {};
      continue;
    }
    const ir::Value own = evaluate(next);
    if (!own || (common && common != own)) return {};
    common = own;
  }
  return common;
}

ir::Value ConcreteValues::evaluate(ir::Value value) {
  if (f.is_constant(value)) return value;
  const auto found = definitions_.find(value.id);
  if (found == definitions_.end() || --budget_ < 0) return {};
  // A value that depends on itself finds itself unknown.
  if (const auto [entry, is_new] = known_.try_emplace(value.id); !is_new) return entry->second;
  const Definition& definition = found->second;
  if (!definition.op) return known_[value.id] = evaluate_choice(value);
  ir::Node node;
  node.op = *definition.op;
  for (const ir::Value operand : definition.operands) {
    const ir::Value constant = evaluate(operand);
    node.operands.push_back(constant ? constant : operand);
  }
  const ir::Value folded = ir::fold(f, node, f.type(value));
  return known_[value.id] = folded && f.is_constant(folded) ? folded : ir::Value{};
}

ir::Value ConcreteValues::value_of(ir::Value number) {
  read_new_nodes(b.region());
  read_new_nodes(cx.inputs.prologue());
  for (const Join& join : cx.flow.open_joins()) read_new_nodes(*join.region);
  // This bounds both the time and the depth of the recursion.
  constexpr int kStepsForAQuestion = 300;
  budget_ = kStepsForAQuestion;
  known_.clear();
  return evaluate(number);
}

std::optional<bool> ConcreteValues::truth_of(ir::Value condition) {
  const ir::Value found = value_of(condition);
  return found ? std::optional(f.equals(found, 1)) : std::nullopt;
}

bool ConcreteValues::is_reached() {
  const auto is = [&](ir::Value condition, bool truth) { return truth_of(condition) == truth; };
  return std::all_of(cx.flow.open_joins().begin(), cx.flow.open_joins().end(),
                     [&](const Join& join) {
                       if (join.node->op == ir::Op::If)
                         return is(join.node->operands[0], join.arm == 0);
                       // A loop has been left once already, by the test at its head.
                       if (join.node->op == ir::Op::Loop)
                         return join.goes_on && is(join.goes_on, true) &&
                                join.arrivals.size() <= (f.is_constant(join.goes_on) ? 0U : 1U);
                       return join.arrivals.empty();
                     });
}

}  // namespace gk::front
