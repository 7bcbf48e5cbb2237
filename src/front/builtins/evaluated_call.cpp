#include "front/builtins/evaluated_call.h"

#include <algorithm>

#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"

namespace gk::front {

bool is_plain(const Value& value) {
  const auto* scalar = value.as<Scalar>();
  return scalar != nullptr ? !scalar->label : !element_type(value);
}

void EvaluatedCall::evaluate(std::size_t k) {
  values_.resize(std::max(values_.size(), k + 1));
  SEXP code = arguments_.at(k).expression;
  values_[k] =
      code == R_MissingArg || cx_.is_left_out(code) ? Record{"blank", {}} : cx_.evaluate(code);
}

void EvaluatedCall::evaluate_all() {
  const auto rest = [&] {
    for (std::size_t k = values_.size(); k < arguments_.size(); ++k) evaluate(k);
    return Null{};
  };
  if (values_.empty() && !arguments_.empty()) evaluate(0);
  if (!values_.empty()) cx_.holding(Value(values_[0]), rest);
}

void EvaluatedCall::resolve_types() {
  for (Value& value : values_) value = cx_.resolve_type(std::move(value));
}

bool EvaluatedCall::can_promote(const Promotion& promotion, const Values& operands) {
  return !promotion.needs_types &&
         std::all_of(operands.begin(), operands.end(), [](const Value& operand) {
           return held_type(operand) || operand.as<Null>() != nullptr;
         });
}

Value EvaluatedCall::promoted(const Promotion& promotion, const Values& operands,
                              const Lowering::Code& code) {
  const TypeTag tag = promotion.tag(cx_.b, operands);
  for (Value& value : values_) value.tag = {};
  Value result = code();
  return tag.code ? with_tag(cx_.f, std::move(result), tag) : result;
}

std::string EvaluatedCall::record_kind(const Value& value) const {
  const auto* outer = value.as<ExternalList>();
  if (outer != nullptr && cx_.is_whole_function() && Rf_inherits(outer->object, "data.frame"))
    return "frame";
  const auto* record = value.as<Record>();
  return record != nullptr && record->kind != "blank" ? record->kind : "";
}

std::optional<Value> EvaluatedCall::by_record(std::size_t reach) {
  for (std::size_t k = 0; k < std::min(reach, values_.size()); ++k) {
    const std::string kind = record_kind(values_[k]);
    if (kind.empty()) continue;
    if (cx_.has_prelude(kind + '_' + name_)) return in_prelude(kind + '_' + name_);
    if (kind != "classed" && kind != "factor" && name_[0] != '[' &&
        cx_.has_prelude("array_" + name_))
      continue;
    cx_.refuse(quoted(callee_.name) + " is not supported for " + describe(values_[k]) + ".",
               conversion_hint(values_[k]));
  }
  return std::nullopt;
}

Value EvaluatedCall::call_scalar_form(const Values& values) {
  if (callee_.handler == nullptr) {
    Callable scalar_form = callee_;
    scalar_form.built_in.clear();
    return cx_.call_values(scalar_form, call_, values, names());
  }
  std::deque<Lowering::EvaluatedOperand> waiting;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const auto* record = values[k].as<Record>();
    if (record == nullptr || record->kind != "blank")
      waiting.emplace_back(cx_, arguments_[k].expression, values[k]);
  }
  return cx_.call_directly(callee_, call_, arguments_);
}

Value EvaluatedCall::in_prelude(const std::string& name) {
  return cx_.call_values(cx_.prelude_function(name, callee_.name), call_, values_, names());
}

Value EvaluatedCall::through(const std::string& name) {
  return cx_.call_values(cx_.prelude_function(name, callee_.name), call_,
                         {callee_, List{values_, names()}}, {"", ""});
}

std::vector<std::string> EvaluatedCall::names() const {
  std::vector<std::string> given;
  for (const Argument& argument : arguments_) given.push_back(argument.name);
  return given;
}

std::string EvaluatedCall::formal_of(std::size_t position) const {
  if (callee_.handler != nullptr) return arguments_[position].name;
  std::vector<Argument> numbered = arguments_;
  for (std::size_t k = 0; k < numbered.size(); ++k)
    numbered[k].expression = Lowering::placeholder(k);
  const std::vector<std::string> formals = formal_names(callee_.closure);
  const Call matched(cx_, call_, callee_.name, formals, numbered);
  for (const std::string& formal : formals) {
    if (matched.given(formal) == Lowering::placeholder(position)) return formal;
  }
  return "";
}

}  // namespace gk::front
