#include "front/builtins/dispatch.h"

#include <algorithm>

#include "front/builtins/families.h"

namespace gk::front {

std::optional<Value> first_by_record(EvaluatedCall& evaluated) {
  evaluated.evaluate(0);
  Value& first = evaluated.values[0];
  const bool sees_type = evaluated.builtin.has(kAsksType) || held_type(first) > RType::Double;
  first = sees_type ? evaluated.cx.types.resolve_type(first) : untagged(first);
  const std::optional<RecordKind> kind = evaluated.record_kind(first);
  if (!kind || evaluated.builtin.method(info(*kind).name) == nullptr) return std::nullopt;
  // What follows `$` is a name, and is not evaluated.
  if (evaluated.builtin.has(kSelects))
    evaluated.values.emplace_back(
        Text{field_name(evaluated.cx, evaluated.arguments.at(1).expression)});
  evaluated.evaluate_all();
  return evaluated.by_record();
}

Value dispatch_on_first(Lowering& cx, const Callable& callee, SEXP call,
                        const Arguments& arguments) {
  if (arguments.empty()) return cx.calls.call_directly(callee, call, arguments);
  EvaluatedCall evaluated(cx, callee, call, arguments);
  if (auto result = first_by_record(evaluated)) return *result;
  const Value& first = evaluated.values[0];
  const bool is_list = first.as<List>() != nullptr || first.as<ExternalList>() != nullptr;
  return is_list && cx.is_whole_function() && callee.builtin->method("list") != nullptr
             ? evaluated.call_method("list")
             : evaluated.as_written();
}

// The prelude's function reads the code of its arguments, for their names.
Value dispatch_binding(Lowering& cx, const Callable& callee, SEXP call,
                       const Arguments& arguments) {
  if (arguments.empty()) return cx.calls.call_directly(callee, call, arguments);
  EvaluatedCall evaluated(cx, callee, call, arguments);
  evaluated.evaluate_all();
  const Code code = [&] {
    std::deque<EvaluatedOperand> operands;
    for (std::size_t k = 0; k < arguments.size(); ++k)
      operands.emplace_back(cx, arguments[k].expression, evaluated.values[k]);
    return cx.calls.call_directly(callee, call, arguments);
  };
  Values parts;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (arguments[k].name != "deparse.level") parts.push_back(evaluated.values[k]);
  }
  const Promotion promotion(parts, RType::Logical);
  if (EvaluatedCall::can_promote(promotion, parts))
    return evaluated.null_if_all_are(evaluated.promoted(promotion, parts, code), parts);
  evaluated.resolve_types();
  return code();
}

Value dispatch_sample(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments) {
  EvaluatedCall evaluated(cx, callee, call, arguments);
  evaluated.evaluate_all();
  evaluated.resolve_types();
  bool is_one_draw = arguments.empty();
  for (std::size_t k = 1; k < arguments.size(); ++k) {
    const auto* size = evaluated.values[k].as<Scalar>();
    if (evaluated.formal_of(k) == "size")
      is_one_draw = size != nullptr && constant_value(cx.f, *size) == 1;
  }
  return evaluated.call_overload(is_one_draw && !cx.is_whole_function());
}

}  // namespace gk::front
