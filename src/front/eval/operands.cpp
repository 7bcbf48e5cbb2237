#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {

EvaluatedOperand::EvaluatedOperand(Lowering& cx, SEXP code, Value value)
    : stack_(cx.operands.stack_) {
  stack_.push_back({code, cx.frame, std::move(value)});
}

// A constant can be the code of several arguments, which are then taken in order.
std::optional<std::size_t> Operands::find(SEXP code) const {
  const auto is_it = [&](const Operand& operand) {
    return operand.code == code && operand.frame == cx.frame;
  };
  const auto newest = std::find_if(stack_.rbegin(), stack_.rend(), is_it);
  if (newest == stack_.rend()) return std::nullopt;
  const auto found = is_hidden(code) ? std::prev(newest.base())
                                     : std::find_if(stack_.begin(), stack_.end(), is_it);
  return found - stack_.begin();
}

Value Operands::take(std::size_t position) {
  Operand& operand = stack_[position];
  if (is_hidden(operand.code)) return operand.value;
  operand.code = nullptr;
  return std::move(operand.value);
}

SEXP placeholder(std::size_t position) {
  return Rf_install(('*' + std::to_string(position + 1) + '*').c_str());
}

}  // namespace gk::front
