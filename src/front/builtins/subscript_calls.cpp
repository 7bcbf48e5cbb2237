// Which form of `[` or `[[` a call is for: one element, a list's field, or the prelude's general
// code.
#include <algorithm>

#include "front/builtins/broadcast.h"
#include "front/builtins/evaluated_call.h"
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"

namespace gk::front {
namespace {

class SubscriptCall : EvaluatedCall {
 public:
  using EvaluatedCall::EvaluatedCall;

  Value subscripted() {
    evaluate(0);
    const bool assigns = name_.back() == '-';
    const Value whole = values_[0];
    if (!cx_.is_whole_function() && !element_type(whole) && whole.as<Null>() == nullptr)
      return as_written();
    bool is_simple = true;
    std::size_t count = 0;
    cx_.holding(whole, [&] {
      for (std::size_t k = 1; k < arguments_.size(); ++k) {
        const bool is_subscript =
            arguments_[k].name != "drop" && !(assigns && k + 1 == arguments_.size());
        is_subscript ? evaluate_subscript(k) : evaluate(k);
        count += is_subscript ? 1 : 0;
        if (is_subscript) is_simple = is_simple && is_position(values_[k], whole);
        if (arguments_[k].name == "drop" && cx_.is_whole_function()) is_simple = false;
      }
      return Null{};
    });
    return select_in_type(is_simple, count);
  }

 private:
  [[gnu::noinline]] Value select_in_type(bool is_simple, std::size_t count) {
    const bool assigns = name_.back() == '-';
    const Value whole = values_[0];
    const auto call = [&] { return select(is_simple, count); };
    const bool makes_list = name_ == "[[<-" && whole.as<Null>() != nullptr;
    if (makes_list || (!held_type(whole) && whole.as<Null>() == nullptr)) return call();
    const Values data = assigns ? Values{whole, values_.back()} : Values{whole};
    const Promotion promotion(data, RType::Logical);
    const auto* array = whole.as<Array>();
    if (assigns && array != nullptr && array->is_reference) {
      values_.back() = untagged(values_.back());
      return call();
    }
    if (can_promote(promotion, data)) return promoted(promotion, data, call);
    resolve_types();
    return call();
  }

  // `count` is the number of subscripts, which are simple if each is one position.
  Value select(bool is_simple, std::size_t count) {
    const bool assigns = name_.back() == '-';
    const bool is_exact = name_[1] == '[';
    const Value whole = values_[0];
    const bool is_list = whole.as<List>() != nullptr || whole.as<ExternalList>() != nullptr;
    if (assigns && cx_.is_whole_function() && !held_type(whole) && count == 1)
      values_.back() = cx_.null_or_not(values_.back());
    if (auto method = by_record(1)) return *method;
    if (is_list) {
      const bool is_known =
          count == 1 &&
          (values_[1].as<Text>() != nullptr ||
           (values_[1].as<Scalar>() != nullptr && constant_value(cx_.f, *values_[1].as<Scalar>())));
      const bool stays = is_exact && is_known &&
                         !(assigns && (whole.as<ExternalList>() != nullptr ||
                                       values_.back().as<Null>() != nullptr));
      return stays ? as_written() : in_prelude("list_" + name_);
    }
    if (assigns && !cx_.is_whole_function() && whole.as<Null>() != nullptr &&
        !cx_.frame->in_prelude) {
      cx_.refuse("Cannot write to " + mention(cx_, CADR(call_), "this") + ", which is NULL.",
                 "Give it the result's length first, as `numeric(n)` does.");
    }
    if (assigns && is_exact && cx_.is_whole_function() && whole.as<Null>() != nullptr)
      return in_prelude("list_" + name_);
    const bool stores = assigns && whole.as<Array>() != nullptr && !is_flat(whole);
    if (is_simple && count > 0 && element_type(whole)) {
      const Values subscripts(values_.begin() + 1,
                              values_.begin() + 1 + static_cast<std::ptrdiff_t>(count));
      if (!cx_.is_whole_function() && !(assigns && is_flat(whole))) return as_written();
      const auto found = assigns ? replace_one(cx_, whole, subscripts, as_data(cx_, values_.back()))
                                 : take_one(cx_, whole, subscripts, !is_exact);
      if (found) return *found;
    }
    // The prelude's variables must lead to the array itself, not to copies of it.
    if (stores) values_[0].as<Array>()->is_reference = true;
    return in_prelude(stores ? "store_elements" : "array_" + name_);
  }

  // `-i` is known by its look, so that what it leaves out need not be searched for.
  void evaluate_subscript(std::size_t k) {
    SEXP code = arguments_[k].expression;
    if (!r::is_call_to(code, "-") || Rf_length(code) != 2 || !cx_.is_unmasked(CAR(code))) {
      evaluate(k);
      settle_subscript(values_[k]);
    } else {
      evaluate_negated(k);
    }
  }

  [[gnu::noinline]] void evaluate_negated(std::size_t k) {
    SEXP code = arguments_[k].expression;
    Value positive = cx_.evaluate(CADR(code));
    settle_subscript(positive);
    const auto* array = values_[0].as<Array>();
    const bool is_certain =
        TYPEOF(CADR(code)) != SYMSXP && (array == nullptr || !array->is_reference);
    values_.resize(k + 1);
    if (cx_.is_whole_function() || is_certain || positive.as<Scalar>() == nullptr) {
      values_[k] = Record{"negated", {{positive}, {"positive"}}};
      return;
    }
    const Lowering::EvaluatedOperand waiting(cx_, CADR(code), positive);
    values_[k] = cx_.lower_as_held(code);
  }

  // An integer and a double select the same elements.
  [[gnu::noinline]] void settle_subscript(Value& value) const {
    if (cx_.is_whole_function() && value.as<OptionalScalar>() != nullptr) {
      // As a vector it is empty where it is NULL, which selects nothing in any type.
      const TypeTag tag = value.tag;
      value = flatten(cx_.b, value, held_type(value).value());
      value.tag = tag;
    }
    const bool is_position =
        possible_types(value).lowest() > RType::Logical && held_type(value) <= RType::Double;
    value = is_position ? untagged(value) : cx_.resolve_type(value);
  }

  bool is_position(const Value& subscript, const Value& whole) const {
    const auto* scalar = subscript.as<Scalar>();
    if (cx_.is_whole_function() || is_flat(whole))
      return scalar != nullptr && scalar->type > RType::Logical && scalar->type < RType::Complex;
    const auto* record = subscript.as<Record>();
    const auto* array = subscript.as<Array>();
    const bool is_one_argument = array != nullptr && cx_.has_one_element(*array);
    return record == nullptr &&
           (!element_type(subscript) || is_one_argument ||
            (as_vector(subscript) && as_vector(subscript)->elements.size() == 1));
  }
};

}  // namespace

Value call_subscript(Lowering& cx, const Callable& callee, SEXP call,
                     const std::vector<Argument>& arguments) {
  return SubscriptCall(cx, callee, call, arguments).subscripted();
}

}  // namespace gk::front
