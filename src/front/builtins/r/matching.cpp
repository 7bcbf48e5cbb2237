// Finding a number, a string or a function among others.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

// A kernel has no character vectors, so `c("a", "b")` is read from the code.
std::vector<std::string> strings(Lowering& cx, SEXP code) {
  const bool is_c =
      r::is_call_to(code, "c") && cx.names.resolve(CAR(code)).builtin == find_builtin("c");
  std::vector<std::string> found;
  for (const Argument& part :
       is_c ? cx.calls.arguments_of(code) : std::vector(1, Argument{"", code})) {
    const Value value = cx.lower(part.expression);
    if (value.as<Text>() == nullptr)
      cx.errors.refuse("A string is needed, but this is " + describe(value) + ".",
                       "Write the choices out, as in `c(\"a\", \"b\")`.");
    found.push_back(value.as<Text>()->text());
  }
  return found;
}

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
  if (const auto* text = wanted.as<Text>()) {
    const std::vector<std::string> table = strings(cx, call["table"]);
    return answer(std::find(table.begin(), table.end(), text->text()) != table.end());
  }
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
  bool is_default = false;
  if (code == nullptr) {
    SEXP formal = cx.frame->callee.closure.formals;
    while (formal != R_NilValue && TAG(formal) != call["arg"]) formal = CDR(formal);
    if (formal == R_NilValue) cx.errors.refuse("`match.arg()` needs the name of an argument.");
    code = CAR(formal);
    is_default = cx.scopes.has_default(TAG(formal));
  }
  const std::vector<std::string> choices = strings(cx, code);
  const Value given = is_default ? Null{} : cx.lower(call["arg"]);
  if (given.as<Null>() != nullptr && !choices.empty()) return Text{choices[0]};
  const auto* text = given.as<Text>();
  if (text == nullptr)
    cx.errors.refuse("`match.arg()` needs a string, not " + describe(given) + ".");
  const auto found =
      text->text().empty() ? std::nullopt : r::match_name(choices, text->text(), true);
  if (found) return Text{choices[*found]};
  std::string all;
  for (const std::string& choice : choices) all += (all.empty() ? "\"" : ", \"") + choice + '"';
  const std::string name =
      TYPEOF(call["arg"]) == SYMSXP ? quoted(r::text(call["arg"])) : "The argument";
  cx.errors.refuse(name + " should be one of " + all + (cx.frame->in_prelude ? " here." : "."));
}

Value lower_match_fun(Lowering& cx, const Call& call) {
  Value function = cx.lower(call["FUN"]);
  if (const auto* name = function.as<Text>()) {
    Frame* user = cx.frame;
    while (user->in_prelude) user = user->caller;
    const Scoped there(cx.frame, user);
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
  const Value& x = evaluated.values[0];
  // Among choices that are written out, a string is found as the code is compiled.
  const bool has_choices = arguments.size() == 2 && (r::is_call_to(arguments[1].expression, "c") ||
                                                     TYPEOF(arguments[1].expression) == STRSXP);
  if (cx.is_whole_function() ? x.as<Text>() != nullptr && has_choices : is_plain(x))
    return evaluated.as_written();
  evaluated.evaluate_all();
  evaluated.resolve_types();
  return evaluated.call_method("array");
}

}  // namespace

Builtins matching_builtins() {
  return {
      {"%in%", {"x", "table"}, lower_in, kCompares, dispatch_in},
      {"match.arg", {"arg", "choices"}, lower_match_arg},
      {"match.fun", {"FUN"}, lower_match_fun},
  };
}

}  // namespace gk::front
