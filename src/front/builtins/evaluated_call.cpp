#include "front/builtins/dispatch.h"

#include <algorithm>

#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"

namespace gk::front {

bool is_plain(const Value& value) {
  const auto* scalar = value.as<Scalar>();
  return scalar != nullptr ? !scalar->label : !element_type(value);
}

void EvaluatedCall::evaluate(std::size_t k) {
  values.resize(std::max(values.size(), k + 1));
  SEXP code = arguments.at(k).expression;
  values[k] = code == R_MissingArg || cx.calls.is_left_out(code) ? Record{RecordKind::Missing, {}}
                                                                 : cx.evaluate(code);
}

void EvaluatedCall::evaluate_all() {
  const auto rest = [&] {
    for (std::size_t k = values.size(); k < arguments.size(); ++k) evaluate(k);
    return Null{};
  };
  if (values.empty() && !arguments.empty()) evaluate(0);
  if (!values.empty()) cx.locals.holding(Value(values[0]), rest);
}

void EvaluatedCall::resolve_types() {
  for (Value& value : values) value = cx.types.resolve_type(std::move(value));
}

bool EvaluatedCall::can_promote(const Promotion& promotion, const Values& operands) {
  return !promotion.needs_types &&
         std::all_of(operands.begin(), operands.end(), [](const Value& operand) {
           return held_type(operand) || operand.as<Null>() != nullptr;
         });
}

Value EvaluatedCall::promoted(const Promotion& promotion, const Values& operands,
                              const Code& code) {
  const TypeTag tag = promotion.tag(cx.b, operands);
  for (Value& value : values) value.tag = {};
  Value result = code();
  return tag.code ? with_tag(cx.f, std::move(result), tag) : result;
}

std::optional<RecordKind> EvaluatedCall::record_kind(const Value& value) const {
  const auto* external = value.as<ExternalList>();
  if (external != nullptr && cx.is_whole_function() && Rf_inherits(external->object, "data.frame"))
    return RecordKind::Frame;
  const auto* record = value.as<Record>();
  if (record == nullptr || record->kind == RecordKind::Missing) return std::nullopt;
  return record->kind;
}

std::optional<Value> EvaluatedCall::by_record(std::size_t reach) {
  for (std::size_t k = 0; k < std::min(reach, values.size()); ++k) {
    const std::optional<RecordKind> kind = record_kind(values[k]);
    if (!kind) continue;
    if (const std::string* method = builtin.method(info(*kind).name)) return call_prelude(*method);
    // The method for arrays takes any kind of list. It must not take a factor or classed numbers,
    // whose class changes their meaning.
    if (kind != RecordKind::Classed && kind != RecordKind::Factor && !builtin.has(kSelects) &&
        builtin.method("array") != nullptr)
      continue;
    cx.errors.refuse(quoted(callee.name) + " is not supported for " + describe(values[k]) + ".",
                     conversion_hint(values[k]));
  }
  return std::nullopt;
}

Value EvaluatedCall::call_method(const std::string& kind) {
  const std::string* method = builtin.method(kind);
  if (method == nullptr)
    cx.errors.refuse(quoted(callee.name) + " is not supported for these arguments.");
  return call_prelude(*method);
}

Value EvaluatedCall::call_overload(bool is_scalar) {
  if (auto result = by_record()) return *result;
  // A kernel has no use for the empty vector that a call with no arguments would give.
  return is_scalar || (arguments.empty() && !cx.is_whole_function()) ? as_written()
                                                                     : call_method("array");
}

bool EvaluatedCall::has_short_operands(bool takes_null) const {
  const auto is_short = [&](const Value& value) {
    return as_vector(value) ||
           (takes_null && (value.as<Null>() != nullptr || value.as<Text>() != nullptr)) ||
           (!cx.is_whole_function() && value.as<OptionalScalar>() != nullptr);
  };
  const auto is_option = [](const Argument& given) {
    return given.name == "use.names" || given.name == "recursive";
  };
  return std::all_of(values.begin(), values.end(), is_short) &&
         std::none_of(arguments.begin(), arguments.end(), is_option) &&
         (takes_null || !values.empty());
}

Value EvaluatedCall::null_if_all_are(Value result, const Values& operands) const {
  auto* array = result.as<Array>();
  ir::Value exists = cx.f.boolean(false);
  for (const Value& operand : operands) {
    if (operand.as<Null>() != nullptr) continue;
    const ir::Value own = operand.as<Array>() != nullptr ? operand.as<Array>()->flat().exists
                          : operand.as<OptionalScalar>() != nullptr
                              ? operand.as<OptionalScalar>()->exists
                              : ir::Value{};
    if (!own) return result;
    exists = cx.b.or_(exists, own);
  }
  if (array != nullptr) array->get<FlatArray>().exists = exists;
  return result;
}

Value EvaluatedCall::call_scalar_form(const Values& operands) {
  if (builtin.handler == nullptr) {
    Callable definition = callee;
    definition.builtin = nullptr;
    return cx.calls.call_values(definition, call, operands, names());
  }
  std::deque<EvaluatedOperand> evaluated;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (!is_record(operands[k], RecordKind::Missing))
      evaluated.emplace_back(cx, arguments[k].expression, operands[k]);
  }
  return cx.calls.call_directly(callee, call, arguments);
}

Value EvaluatedCall::call_prelude(const std::string& name) {
  return cx.calls.call_values(cx.names.prelude_function(name, callee.name), call, values, names());
}

Value EvaluatedCall::call_wrapper(const std::string& name) {
  return cx.calls.call_prelude(name, callee.name, call, {callee, List{values, names()}});
}

std::vector<std::string> EvaluatedCall::names() const {
  std::vector<std::string> given;
  for (const Argument& argument : arguments) given.push_back(argument.name);
  return given;
}

std::string EvaluatedCall::formal_of(std::size_t position) const {
  if (builtin.handler != nullptr) return arguments[position].name;
  const std::string formal = formals_of(cx, call, callee, arguments)[position];
  return formal == "..." ? "" : formal;
}

}  // namespace gk::front
