// Calls of functions that work on each element, and recycle their operands.
#include <algorithm>

#include "front/builtins/broadcast.h"
#include "front/builtins/dispatch.h"
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"

namespace gk::front {
namespace {

AttributeRule attribute_rule(const Builtin& builtin) {
  if (builtin.has(kAttributesOfLongest)) return AttributeRule::FirstLong;
  if (builtin.has(kAttributesOfFirst)) return AttributeRule::First;
  return builtin.has(kAttributesOfAny) ? AttributeRule::Any : AttributeRule::Nothing;
}

class ElementwiseCall : EvaluatedCall {
 public:
  using EvaluatedCall::EvaluatedCall;

  // Calls may be nested 1000 deep through the evaluation of their arguments. The rest of the work
  // is in a function that is not inlined, so that its locals are not on the stack during that
  // recursion.
  Value each_element() {
    evaluate_all();
    return each_evaluated_element();
  }

 private:
  bool is_sum() const { return builtin.has(kAdds | kSubtracts) && values.size() == 2; }

  bool is_setting(std::size_t position) const {
    const std::vector<std::string>& settings = builtin.settings;
    return !settings.empty() &&
           std::find(settings.begin(), settings.end(), formal_of(position)) != settings.end();
  }

  [[gnu::noinline]] Value each_evaluated_element() {
    round_days();
    const Promotion promotion(values, builtin.has(kKeepsIntegers) ? RType::Integer : RType::Double);
    // A sum of 64-bit integers has the same value in doubles, so the type need not be known.
    const bool adds =
        is_sum() && promotion.lowest == RType::Int64 && promotion.highest == RType::Double;
    if (!builtin.has(kTypeOfOneOperand) && !promotion.needs_types &&
        (promotion.is_certain() || adds))
      return promoted(promotion, values, [&] { return each_known_element(); });
    resolve_types();
    return each_known_element();
  }

  Value each_known_element() {
    const auto is_frame = [&](const Value& value) {
      return record_kind(value) == RecordKind::Frame;
    };
    if (builtin.has(kByColumn) && std::any_of(values.begin(), values.end(), is_frame))
      return call_wrapper("each_column");
    if (auto method = by_record()) return *method;
    if (builtin.has(kDraws)) return draw();
    if (cx.is_whole_function() && !cx.frame->in_prelude && !takes_null()) refuse_null();
    if (builtin.has(kConvertsStrings) && !values.empty() &&
        element_type(values[0]) == RType::String)
      return call_wrapper("from_strings");
    const auto is_absent = [&](const Value& value) {
      return cx.is_whole_function() && value.as<Null>() != nullptr;
    };
    const auto has_text = [](const Value& value) { return value.as<Text>() != nullptr; };
    bool is_scalar =
        std::all_of(values.begin(), values.end(), is_plain) &&
        !(builtin.handler != nullptr && std::any_of(values.begin(), values.end(), is_absent));
    if (cx.is_whole_function() && std::any_of(values.begin(), values.end(), has_text))
      is_scalar = std::all_of(values.begin(), values.end(), has_text);
    if (is_scalar) return call_with(values);
    if (auto shifted = shift_sequence()) return *shifted;

    const std::vector<std::size_t> recycled = recycled_positions();
    if (recycled.empty()) return call_with(values);
    const bool is_light = builtin.handler != nullptr || builtin.has(kLight);
    Value result = broadcast(cx, operands_at(recycled), attribute_rule(builtin), is_light,
                             scalar_code(recycled));
    const auto* array = result.as<Array>();
    if (array == nullptr || !array->flat().attributes || array->type != RType::Logical)
      return result;
    if (builtin.has(kKeepsLogicalAttributes) && element_type(values[0]) == RType::Logical)
      return result;
    return cx.calls.call_prelude("as_answers", callee.name, call, {result, Text{builtin.name}});
  }

  // R adds only whole days to a date.
  void round_days() {
    using Kind = DataClass::Kind;
    if (!is_sum()) return;
    for (std::size_t k = 0; k < 2; ++k) {
      if (!may_be(cx, values[k].classes, Kind::Duration) ||
          !may_be(cx, values[1 - k].classes, Kind::Date))
        continue;
      if (values[k].classes.size() > 1 || values[1 - k].classes.size() > 1)
        cx.errors.refuse("Whether this adds a duration to a date depends on the path taken.");
      Callable round = cx.names.prelude_function("round", callee.name);
      round.builtin = find_builtin("round");
      values[k] = cx.calls.call_values(round, call, {values[k]}, {""});
    }
  }

  // R's elementary functions make both parts of their result NA if either part of the operand is.
  void spread_complex_na(const Values& operands, Value& result) const {
    auto* made = result.as<Scalar>();
    const auto* z = operands.empty() ? nullptr : operands[0].as<Scalar>();
    if (!callee.is_public || !builtin.has(kMathGroup) || builtin.has(kTypeOfOneOperand) ||
        made == nullptr || !made->imaginary || z == nullptr || !z->imaginary)
      return;
    ir::Builder& b = cx.b;
    ir::Value is_absent = cx.f.boolean(false);
    for (const ir::Value part : stored_parts(b, *z)) {
      const Scalar x = known(b, RType::Double, part);
      is_absent = b.or_(is_absent, b.and_(is_na(b, x), b.not_(is_nan(b, x))));
    }
    *made = front::select(b, is_absent, na(b, RType::Complex), *made);
  }

  // Gives R's warning if a call on scalars made a NaN from operands that were not missing.
  void warn_of_nan(const Values& operands, const Value& result) const {
    const auto* made = result.as<Scalar>();
    if (!callee.is_public || !builtin.has(kWarnsOfNan) || made == nullptr || made->imaginary ||
        cx.options().fast_math)
      return;
    ir::Builder& b = cx.b;
    if (builtin.has(kDraws)) return cx.errors.warn(is_na(b, *made), "NAs produced");
    ir::Value is_new = is_na(b, *made);
    for (const Value& operand : operands) {
      if (const auto* x = operand.as<Scalar>()) is_new = b.and_(is_new, b.not_(is_na(b, *x)));
    }
    // Testing the operand is cheaper, since it does not depend on the result.
    const auto* x = operands.size() == 1 ? operands[0].as<Scalar>() : nullptr;
    if (x != nullptr && builtin.has(kNanIfNegative)) {
      const Scalar zero = known(b, RType::Integer, cx.f.integer(ir::Type::Int32, 0));
      is_new = compare(cx, ir::Op::Less, *x, zero).number;
    }
    cx.errors.warn(is_new, "NaNs produced");
  }

  bool takes_null() const {
    return builtin.has(kTakesNull) && (!builtin.has(kOpsGroup) || values.size() == 2);
  }

  // A NULL operand is most often a column whose name is misspelt.
  void refuse_null() {
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto* array = values[k].as<Array>();
      const ir::Value exists = values[k].as<Null>() != nullptr ? cx.f.boolean(false)
                               : array != nullptr              ? array->flat().exists
                                                               : ir::Value{};
      if (exists && !is_setting(k))
        cx.calls.call_prelude("not_null", callee.name, call, {values[k]});
    }
  }

  Value call_with(const Values& operands) {
    Value result = call_scalar_form(operands);
    spread_complex_na(operands, result);
    warn_of_nan(operands, result);
    return result;
  }

  std::vector<std::size_t> recycled_positions() const {
    std::vector<std::size_t> positions;
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (values[k].as<Record>() == nullptr && !is_setting(k)) positions.push_back(k);
    }
    // Attributes come from the operands in the order of the formals.
    if (builtin.handler == nullptr) {
      const std::vector<std::string>& formals = builtin.formals;
      const auto rank = [&](std::size_t k) {
        return std::find(formals.begin(), formals.end(), formal_of(k));
      };
      std::stable_sort(positions.begin(), positions.end(),
                       [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
    }
    return positions;
  }

  Values operands_at(const std::vector<std::size_t>& positions) const {
    Values operands;
    for (const std::size_t k : positions) operands.push_back(values[k]);
    return operands;
  }

  ScalarCode scalar_code(const std::vector<std::size_t>& positions) {
    return [this, positions](const std::vector<Scalar>& elements) {
      Values operands = values;
      for (std::size_t k = 0; k < positions.size(); ++k) operands[positions[k]] = elements[k];
      return call_with(operands);
    };
  }

  Value draw() {
    if (cx.r_draws.are_wanted()) return call_method("R");
    std::vector<std::size_t> recycled = recycled_positions();
    if (recycled.empty() || formal_of(recycled[0]) != "n") return call_with(values);
    Value& count = values[recycled[0]];
    recycled.erase(recycled.begin());
    const Values parameters = operands_at(recycled);
    const bool is_one =
        count.as<Scalar>() != nullptr && constant_value(cx.f, *count.as<Scalar>()) == 1;
    if (is_one && std::all_of(parameters.begin(), parameters.end(), is_plain))
      return call_with(values);
    const Value length = cx.calls.call_prelude("number_of_draws", callee.name, call, {count});
    count = known(cx.b, RType::Integer, cx.f.integer(ir::Type::Int32, 1));
    return broadcast_to_length(cx, cx.scalar(length, R_NilValue).number, parameters,
                               scalar_code(recycled));
  }

  // `i - 1` of a range is a range, which a subscript can check at its two ends.
  std::optional<Value> shift_sequence() {
    if (!is_sum()) return std::nullopt;
    const std::size_t side = values[0].as<Sequence>() != nullptr ? 0 : 1;
    const auto* sequence = values[side].as<Sequence>();
    const auto* shift = values[1 - side].as<Scalar>();
    if (sequence == nullptr || shift == nullptr) return std::nullopt;
    return shifted(cx, *sequence, *shift, builtin.has(kSubtracts) && side == 1,
                   builtin.has(kSubtracts) && side == 0);
  }
};

}  // namespace

Value dispatch_elementwise(Lowering& cx, const Callable& callee, SEXP call,
                           const Arguments& arguments) {
  return ElementwiseCall(cx, callee, call, arguments).each_element();
}

}  // namespace gk::front
