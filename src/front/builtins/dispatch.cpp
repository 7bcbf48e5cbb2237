// Which form of one of the compiler's functions a call is for. Its arguments are evaluated here,
// and wait for whichever takes them.
#include <algorithm>

#include "front/builtins/broadcast.h"
#include "front/builtins/evaluated_call.h"
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

bool needs_attributes(const std::string& name) {
  static const auto table = [] {
    std::map<std::string, bool> made;
    add_names(
        made,
        "names names<- dimnames dimnames<- rownames rownames<- colnames colnames<- setNames attr "
        "paste paste0 sprintf table cut structure class class<- attr<- levels<- as.data.frame "
        "subset transform unclass "
        "levels nlevels factor as.factor is.factor is.vector as.character character data.frame",
        true);
    return made;
  }();
  return table.count(name) != 0;
}

bool is_short(const Value& value) { return as_vector(value) || value.as<Null>() != nullptr; }

class Dispatch : EvaluatedCall {
 public:
  using EvaluatedCall::EvaluatedCall;

  Value overloaded(bool (Dispatch::*is_simple)() const) {
    evaluate_all();
    const auto call = [&] {
      if (auto method = by_record()) return *method;
      if ((this->*is_simple)()) return as_written();
      Value result = in_prelude("array_" + name_);
      return name_ == "c" ? null_if_all_are(std::move(result), values_) : result;
    };
    const bool is_extreme = name_ == "min" || name_ == "max";
    const Promotion promotion(values_, is_extreme ? RType::Integer : RType::Logical);
    if (can_promote(promotion, values_) && (name_ == "c" || (is_extreme && promotion.is_certain())))
      return promoted(promotion, values_, call);
    resolve_types();
    if (name_ == "any" || name_ == "all") warn_of_coercion();
    return call();
  }

  // The prelude's function reads the code of its arguments, for their names.
  Value bound() {
    evaluate_all();
    const auto call = [&] {
      std::deque<Lowering::EvaluatedOperand> waiting;
      for (std::size_t k = 0; k < values_.size(); ++k)
        waiting.emplace_back(cx_, arguments_[k].expression, values_[k]);
      return cx_.call_directly(callee_, call_, arguments_);
    };
    Values parts;
    for (std::size_t k = 0; k < values_.size(); ++k) {
      if (arguments_[k].name != "deparse.level") parts.push_back(values_[k]);
    }
    const Promotion promotion(parts, RType::Logical);
    if (can_promote(promotion, parts))
      return null_if_all_are(promoted(promotion, parts, call), parts);
    resolve_types();
    return call();
  }

  // It has a form for records, but the other arguments may never be evaluated.
  Value by_first() {
    evaluate(0);
    const bool sees_type = name_ == "is.numeric" || held_type(values_[0]) > RType::Double;
    values_[0] = sees_type ? cx_.resolve_type(values_[0]) : untagged(values_[0]);
    if (!record_kind(values_[0]).empty() &&
        cx_.has_prelude(record_kind(values_[0]) + '_' + name_)) {
      if (name_ == "$") values_.emplace_back(Text{field_name(cx_, arguments_.at(1).expression)});
      evaluate_all();
      return *by_record();
    }
    const Value& first = values_[0];
    const bool is_long = name_ == "ifelse"
                             ? !is_plain(first) || (cx_.is_whole_function() && has_text_arm())
                             : name_ == "%in%" && first.as<Text>() == nullptr &&
                                   (cx_.is_whole_function() || !is_plain(first));
    const bool is_list = first.as<List>() != nullptr || first.as<ExternalList>() != nullptr;
    if (name_ == "NROW" && is_list && cx_.is_whole_function()) return in_prelude("list_NROW");
    if (!is_long) return as_written();
    if (name_ == "ifelse") {
      const Lowering::EvaluatedOperand test(cx_, arguments_[0].expression, first);
      return cx_.call_directly(cx_.prelude_function("array_ifelse", callee_.name), call_,
                               arguments_);
    }
    evaluate_all();
    resolve_types();
    return in_prelude("array_" + name_);
  }

  bool are_short() const {
    const auto is_listed = [&](const Value& value) {
      return is_short(value) || (name_ == "c" && value.as<Text>() != nullptr) ||
             (!cx_.is_whole_function() && value.as<OptionalScalar>() != nullptr);
    };
    const auto has_elements = [](const Value& value) { return value.as<Null>() == nullptr; };
    const auto is_option = [](const Argument& given) {
      return given.name == "use.names" || given.name == "recursive";
    };
    return std::all_of(values_.begin(), values_.end(), is_listed) &&
           std::none_of(arguments_.begin(), arguments_.end(), is_option) &&
           (name_ == "c" ||
            (std::all_of(values_.begin(), values_.end(), has_elements) && !values_.empty()));
  }
  // A kernel makes these in local arrays.
  bool is_in_memory() const {
    return !cx_.is_whole_function() && std::none_of(values_.begin(), values_.end(), is_flat);
  }
  bool is_reversible() const {
    return values_.size() != 1 ||
           (!is_flat(values_[0]) && (!cx_.is_whole_function() || element_type(values_[0])));
  }
  bool is_one_draw() const {
    if (cx_.is_whole_function()) return false;
    for (std::size_t k = 1; k < values_.size(); ++k) {
      if (formal_of(k) == "size")
        return values_[k].as<Scalar>() != nullptr &&
               constant_value(cx_.f, *values_[k].as<Scalar>()) == 1;
    }
    return false;
  }

 private:
  void warn_of_coercion() const {
    if (cx_.frame->in_prelude || values_.empty() || element_type(values_[0]) != RType::Double)
      return;
    const ir::Value length = length_of(cx_, values_[0]);
    cx_.warn(cx_.b.less(cx_.b.like(length, 0), length),
             "coercing argument of type 'double' to logical");
  }
  Value null_if_all_are(Value result, const Values& operands) const {
    auto* array = result.as<Array>();
    ir::Value exists = cx_.f.boolean(false);
    for (const Value& operand : operands) {
      if (operand.as<Null>() != nullptr) continue;
      const ir::Value own = operand.as<Array>() != nullptr ? operand.as<Array>()->exists
                            : operand.as<OptionalScalar>() != nullptr
                                ? operand.as<OptionalScalar>()->exists
                                : ir::Value{};
      if (!own) return result;
      exists = cx_.b.or_(exists, own);
    }
    if (array != nullptr) array->exists = exists;
    return result;
  }
  bool has_text_arm() const {
    return std::any_of(arguments_.begin(), arguments_.end(),
                       [](const Argument& arm) { return TYPEOF(arm.expression) == STRSXP; });
  }
};

using Route = Value (*)(Dispatch&);

const std::map<std::string, Route>& routes() {
  static const auto table = [] {
    std::map<std::string, Route> made;
    add_names<Route>(made, "c min max any all",
                     [](Dispatch& d) { return d.overloaded(&Dispatch::are_short); });
    add_names<Route>(made, "rep rep_len matrix array numeric double integer logical raw vector",
                     [](Dispatch& d) { return d.overloaded(&Dispatch::is_in_memory); });
    add_names<Route>(made, "cbind rbind", [](Dispatch& d) { return d.bound(); });
    add_names<Route>(made, "rev",
                     [](Dispatch& d) { return d.overloaded(&Dispatch::is_reversible); });
    add_names<Route>(made, "sample sample.int",
                     [](Dispatch& d) { return d.overloaded(&Dispatch::is_one_draw); });
    add_names<Route>(
        made,
        "ifelse %in% length dim nrow ncol NROW NCOL seq_along $ is.list is.data.frame is.numeric",
        [](Dispatch& d) { return d.by_first(); });
    return made;
  }();
  return table;
}

// Refuses the call, prepares for it, or lowers it if it is one of a few known combinations.
[[gnu::noinline]] std::optional<Value> intercept(Lowering& cx, const Callable& callee, SEXP call,
                                                 const std::vector<Argument>& arguments) {
  const std::string& name = callee.built_in;
  if (!cx.is_whole_function() && !cx.frame->in_prelude && needs_attributes(name)) {
    cx.refuse(quoted(callee.name + "()") +
                  " is not supported in a kernel, which sees no names or classes.",
              "Do this beforehand, in R, or use `gpuFunction()`.");
  }
  if (cx.is_whole_function() && !cx.frame->in_prelude) {
    const bool is_loop = name == "for" || name == "while" || name == "repeat";
    if (is_loop) open_lists(cx, call);
    if (is_loop || (name == "if" && !cx.is_tail(call))) own_outer_lists(cx, call);
  }
  // Only here is the answer of `all.equal()` no more than TRUE or FALSE.
  if (SEXP inner = arguments.empty() ? R_NilValue : arguments[0].expression;
      name == "isTRUE" && r::is_call_to(inner, "all.equal") && cx.is_unmasked(CAR(inner)))
    return cx.call(cx.prelude_function("nearly_equal", "all.equal"), inner, cx.arguments_of(inner));
  // The labels of a factor are turned into numbers once each.
  if (SEXP inner = arguments.size() == 1 ? arguments[0].expression : R_NilValue;
      cx.is_whole_function() && converts_strings(name) && r::is_call_to(inner, "as.character") &&
      Rf_length(inner) == 2 && cx.is_unmasked(CAR(inner))) {
    return cx.call_values(cx.prelude_function("by_way_of_strings", callee.name), call,
                          {callee, cx.lower(CADR(inner))}, {"", ""});
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> dispatch(Lowering& cx, const Callable& callee, SEXP call,
                              const std::vector<Argument>& arguments) {
  const std::string& name = callee.built_in;
  if (name.empty()) return std::nullopt;
  if (std::optional<Value> value = intercept(cx, callee, call, arguments)) return value;
  if (is_elementwise(name)) return call_elementwise(cx, callee, call, arguments);
  if (name[0] == '[' && !arguments.empty()) return call_subscript(cx, callee, call, arguments);
  const auto route = routes().find(name);
  if (route == routes().end()) return std::nullopt;
  const bool takes_none =
      name == "c" || (cx.is_whole_function() && cx.has_prelude("array_" + name) &&
                      name != "ifelse" && name != "%in%");
  if (arguments.empty() && !takes_none) return std::nullopt;
  Dispatch dispatcher(cx, callee, call, arguments);
  return route->second(dispatcher);
}

}  // namespace gk::front
