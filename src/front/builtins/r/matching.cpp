// Finding a number, a string or a function among others.
#include <algorithm>

#include "front/builtins/families.h"

namespace gk::front {
namespace {

// NA matches NA and NaN matches NaN, but neither matches the other.
ir::Value matches(Lowering& cx, const Scalar& x, const Scalar& y) {
  ir::Builder& b = cx.b;
  const ir::Value same_kind = b.not_(b.apply(ir::Op::Xor, {is_nan(b, x), is_nan(b, y)}));
  return b.or_(compare(cx, ir::Op::Equal, x, y).number,
               b.and_(b.and_(is_na(b, x), is_na(b, y)), same_kind));
}

Value lower_in(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const auto answer = [&](bool truth) { return known(b, RType::Logical, cx.f.boolean(truth)); };
  const Value wanted = cx.lower(call["x"]);
  const Scalar x = cx.number(cx.scalar(wanted, call["x"]));
  const Value table = cx.lower(call["table"]);
  if (table.as<Null>() != nullptr) return answer(false);
  if (table.as<Array>() == nullptr && table.as<Sequence>() == nullptr) {
    ir::Value found = cx.f.boolean(false);
    for (const Scalar& y : elements_of(cx, table, call["table"]))
      found = b.or_(found, matches(cx, x, cx.number(y)));
    return known(b, RType::Logical, found);
  }
  const ir::Value length = length_of(cx, table);
  Join* search = nullptr;
  return cx.flow.block(search, [&] {
    ir::Value offset;
    cx.flow.loop(
        R_NilValue, [&](ir::Value iteration) { return b.less(offset = iteration, length); },
        [&] {
          return cx.flow.branch(
              matches(cx, x, cx.number(element_at(cx, table, offset))),
              [&]() -> Value { cx.flow.leave(*search, answer(true)); }, [] { return Null{}; });
        });
    return answer(false);
  });
}

Value lower_match_arg(Lowering& cx, const Call& call) {
  SEXP code = call.given("choices");
  for (SEXP formal = cx.frame->callee.closure.formals; code == nullptr; formal = CDR(formal)) {
    if (formal == R_NilValue) cx.errors.refuse("`match.arg()` needs the name of an argument.");
    if (TAG(formal) == call["arg"]) code = CAR(formal);
  }
  List arguments{{cx.lower(call["arg"]), cx.lower(code)}, {"", ""}};
  if (call.given("several.ok") != nullptr) {
    arguments.elements.push_back(cx.lower(call["several.ok"]));
    arguments.names.emplace_back();
  }
  SEXP objects = cx.constants.list_of(arguments);
  if (objects == nullptr || TYPEOF(VECTOR_ELT(objects, 1)) != STRSXP)
    cx.errors.refuse("`match.arg()` needs strings that are known as the code is compiled.");
  const auto outcome = cx.constants.call_in_r("match.arg", objects);
  if (const auto* chosen = std::get_if<SEXP>(&outcome)) {
    if (std::optional<Value> value = cx.constants.value_of(*chosen)) return *value;
  }
  std::string all;
  for (const std::string& choice : r::texts(VECTOR_ELT(objects, 1)))
    all += (all.empty() ? "\"" : ", \"") + choice + '"';
  const std::string name =
      TYPEOF(call["arg"]) == SYMSXP ? quoted(r::text(call["arg"])) : "The argument";
  cx.errors.refuse(name + " should be one of " + all + (cx.frame->in_prelude ? " here." : "."));
}

Value lower_match_fun(Lowering& cx, const Call& call) {
  Value function = cx.lower(call["FUN"]);
  if (const auto* name = function.as<Text>()) {
    const Scoped there(cx.frame, users_frame(cx.frame));
    return cx.names.resolve(r::symbol(name->text()));
  }
  if (function.as<Callable>() == nullptr) {
    cx.errors.refuse("`match.fun()` needs a function here, not " + describe(function) + ".");
  }
  return function;
}

Value dispatch_in(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments) {
  if (arguments.empty()) return cx.calls.call_directly(callee, call, arguments);
  EvaluatedCall evaluated(cx, callee, call, arguments);
  if (auto result = first_by_record(evaluated)) return *result;
  if (!cx.is_whole_function() && evaluated.values[0].as<Text>() == nullptr &&
      is_plain(evaluated.values[0]))
    return evaluated.as_written();
  evaluated.evaluate_all();
  const auto* text = evaluated.values[0].as<Text>();
  // Among constants, a string is found as the code is compiled.
  if (text != nullptr && arguments.size() == 2 && arguments[0].name != "table" &&
      arguments[1].name != "x") {
    if (const auto table = cx.constants.texts_of(evaluated.values[1])) {
      const bool is_found = std::count(table->begin(), table->end(), text->text()) != 0;
      return known(cx.b, RType::Logical, cx.f.boolean(is_found));
    }
  }
  evaluated.resolve_types();
  return evaluated.call_method("array");
}

}  // namespace

Builtins matching_builtins() {
  return {
      {"%in%", {"x", "table"}, lower_in, kCompares, dispatch_in},
      {"match.arg", {"arg", "choices", "several.ok"}, lower_match_arg},
      {"match.fun", {"FUN"}, lower_match_fun},
  };
}

}  // namespace gk::front
