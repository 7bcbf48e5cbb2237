// Which form of `[` or `[[` a call is for: one element, a list's field, or the prelude's general
// code.
#include <algorithm>

#include "front/builtins/broadcast.h"
#include "front/builtins/dispatch.h"
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"

namespace gk::front {
namespace {

class SubscriptCall : EvaluatedCall {
 public:
  using EvaluatedCall::EvaluatedCall;

  Value subscripted(bool is_exact) {
    is_exact_ = is_exact;
    evaluate(0);
    const bool assigns = builtin.has(kAssigns);
    const Value whole = values[0];
    if (!cx.is_whole_function() && !element_type(whole) && whole.as<Null>() == nullptr)
      return as_written();
    bool is_simple = true;
    std::size_t count = 0;
    cx.locals.holding(whole, [&] {
      for (std::size_t k = 1; k < arguments.size(); ++k) {
        const bool is_subscript =
            arguments[k].name != "drop" && !(assigns && k + 1 == arguments.size());
        is_subscript ? evaluate_subscript(k) : evaluate(k);
        count += is_subscript ? 1 : 0;
        if (is_subscript) is_simple = is_simple && is_position(values[k], whole);
        if (arguments[k].name == "drop" && cx.is_whole_function()) is_simple = false;
      }
      return Null{};
    });
    return select_in_type(is_simple, count);
  }

 private:
  [[gnu::noinline]] Value select_in_type(bool is_simple, std::size_t count) {
    const bool assigns = builtin.has(kAssigns);
    const Value whole = values[0];
    const Code code = [&] { return select(is_simple, count); };
    const bool makes_list = assigns && is_exact_ && whole.as<Null>() != nullptr;
    if (makes_list || (!held_type(whole) && whole.as<Null>() == nullptr)) return code();
    const Values data = assigns ? Values{whole, values.back()} : Values{whole};
    const Promotion promotion(data, RType::Logical);
    const auto* array = whole.as<Array>();
    if (assigns && array != nullptr && array->is<Reference>()) {
      values.back() = untagged(values.back());
      return code();
    }
    if (can_promote(promotion, data)) return promoted(promotion, data, code);
    resolve_types();
    return code();
  }

  // `count` is the number of subscripts, which are simple if each is one position.
  Value select(bool is_simple, std::size_t count) {
    const bool assigns = builtin.has(kAssigns);

    const Value whole = values[0];
    const bool is_list = whole.as<List>() != nullptr || whole.as<ExternalList>() != nullptr;
    if (assigns && cx.is_whole_function() && !held_type(whole) && count == 1)
      values.back() = cx.types.null_or_not(values.back());
    if (auto method = by_record(1)) return *method;
    if (is_list) {
      const bool is_known =
          count == 1 &&
          (values[1].as<Text>() != nullptr ||
           (values[1].as<Scalar>() != nullptr && constant_value(cx.f, *values[1].as<Scalar>())));
      const bool stays = is_exact_ && is_known &&
                         !(assigns && (whole.as<ExternalList>() != nullptr ||
                                       values.back().as<Null>() != nullptr));
      return stays ? as_written() : call_method("list");
    }
    if (assigns && !cx.is_whole_function() && whole.as<Null>() != nullptr &&
        !cx.frame->in_prelude) {
      cx.errors.refuse("Cannot write to " + mention(cx, CADR(call), "this") + ", which is NULL.",
                       "Give it the result's length first, as `numeric(n)` does.");
    }
    if (assigns && is_exact_ && cx.is_whole_function() && whole.as<Null>() != nullptr)
      return call_method("list");
    const bool stores = assigns && whole.as<Array>() != nullptr && !is_flat(whole);
    if (is_simple && count > 0 && element_type(whole)) {
      const Values subscripts(values.begin() + 1,
                              values.begin() + 1 + static_cast<std::ptrdiff_t>(count));
      if (!cx.is_whole_function() && !(assigns && is_flat(whole))) return as_written();
      const auto found = assigns ? replace_one(cx, whole, subscripts, as_data(cx, values.back()))
                                 : take_one(cx, whole, subscripts, !is_exact_);
      if (found) return *found;
    }
    // The prelude must write to the array itself, so it is given a reference and not a value.
    if (Array* array = values[0].as<Array>(); stores && !array->is<Reference>())
      array->kind = Reference{cx.frame, false, array->is_local()};
    return stores ? call_prelude("store_elements") : call_method("array");
  }

  // A subscript that is written as `-i` becomes a "negated" record, so that no pass over its
  // elements is needed to find that they are negative.
  void evaluate_subscript(std::size_t k) {
    SEXP code = arguments[k].expression;
    if (!r::is_call_to(code, "-") || Rf_length(code) != 2 || !cx.names.is_unmasked(CAR(code))) {
      evaluate(k);
      settle_subscript(values[k]);
    } else {
      evaluate_negated(k);
    }
  }

  [[gnu::noinline]] void evaluate_negated(std::size_t k) {
    SEXP code = arguments[k].expression;
    Value positive = cx.evaluate(CADR(code));
    settle_subscript(positive);
    const auto* array = values[0].as<Array>();
    const bool is_certain =
        TYPEOF(CADR(code)) != SYMSXP && (array == nullptr || !array->is<Reference>());
    values.resize(k + 1);
    if (cx.is_whole_function() || is_certain || positive.as<Scalar>() == nullptr) {
      values[k] = Record{RecordKind::Negated, {{positive}, {"positive"}}};
      return;
    }
    const EvaluatedOperand operand(cx, CADR(code), positive);
    values[k] = cx.lower_as_held(code);
  }

  [[gnu::noinline]] void settle_subscript(Value& value) const {
    if (cx.is_whole_function() && value.as<OptionalScalar>() != nullptr) {
      // As a vector it is empty where it is NULL, which selects nothing in any type.
      const TypeTag tag = value.tag;
      value = flatten(cx.b, value, held_type(value).value());
      value.tag = tag;
    }
    value = as_subscript(cx, value);
  }

  bool is_position(const Value& subscript, const Value& whole) const {
    const auto* scalar = subscript.as<Scalar>();
    if (cx.is_whole_function() || is_flat(whole))
      return scalar != nullptr && scalar->type > RType::Logical && scalar->type < RType::Complex;
    const auto* record = subscript.as<Record>();
    const auto* array = subscript.as<Array>();
    const bool is_one_argument = array != nullptr && cx.inputs.has_one_element(*array);
    return record == nullptr &&
           (!element_type(subscript) || is_one_argument ||
            (as_vector(subscript) && as_vector(subscript)->elements.size() == 1));
  }

  bool is_exact_ = false;
};

}  // namespace

template <bool kIsExact>
Value dispatch_subscript(Lowering& cx, const Callable& callee, SEXP call,
                         const Arguments& arguments) {
  if (arguments.empty()) return cx.calls.call_directly(callee, call, arguments);
  return SubscriptCall(cx, callee, call, arguments).subscripted(kIsExact);
}
template Value dispatch_subscript<false>(Lowering&, const Callable&, SEXP, const Arguments&);
template Value dispatch_subscript<true>(Lowering&, const Callable&, SEXP, const Arguments&);

}  // namespace gk::front
