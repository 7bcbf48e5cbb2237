// The functions that R evaluates at compile time, and those that give it constants to work on.
#include <algorithm>

#include "front/builtins/families.h"

namespace gk::front {
namespace {

Value lower_pure(Lowering& cx, const Call& call) {
  List arguments;
  for (const Argument& argument : call.dots()) {
    arguments.elements.push_back(cx.lower(argument.expression));
    arguments.names.push_back(argument.name);
  }
  if (auto result = cx.constants.call_on_input(*call.builtin(), arguments)) return *result;
  cx.errors.refuse(
      quoted(call.callee() + "()") + " is not supported " + cx.setting() +
          ", except on short constants.",
      "Do this beforehand, in R. `help(\"kernel-functions\")` lists what can be compiled.");
}

Value quoted_value(Lowering& cx, SEXP code) {
  const std::optional<Value> value = cx.constants.value_of(code);
  return value ? *value : constant_object(code);
}

Value lower_quote(Lowering& cx, const Call& call) { return quoted_value(cx, call["expr"]); }

// What the caller wrote for an argument of the frame, or else its default. Null if that is not
// known, or if the variable is not an argument any more.
SEXP code_of(Lowering& cx, Frame& frame, SEXP variable) {
  if (frame.caller == nullptr || frame.caller->in_prelude || frame.assigned.count(variable) != 0)
    return nullptr;
  const std::vector<Argument> bound = bound_arguments(cx, frame);
  for (std::size_t k = 0; k < bound.size(); ++k) {
    if (bound[k].expression != variable) continue;
    SEXP code = frame.given[k].expression;
    if (frame.callee.dispatch && frame.callee.dispatch->is_forwarded)
      return code_of(cx, *frame.caller, code);
    if (TYPEOF(code) != SYMSXP || r::text(code).rfind("..", 0) != 0)
      return is_hidden(code) ? nullptr : code;
    // `..1` is what `...` has become, unless the caller has written it.
    Frame* holder = cx.scopes.owner(frame.caller, R_DotsSymbol);
    return holder != nullptr && !r::mentions(frame.call, {code}) ? code_of(cx, *holder, code)
                                                                 : nullptr;
  }
  for (SEXP formal = frame.callee.closure.formals; formal != R_NilValue; formal = CDR(formal)) {
    if (TAG(formal) == variable && CAR(formal) != R_MissingArg) return CAR(formal);
  }
  return nullptr;
}

Value lower_substitute(Lowering& cx, const Call& call) {
  SEXP code = TYPEOF(call["expr"]) == SYMSXP ? code_of(cx, *cx.frame, call["expr"]) : nullptr;
  if (code == nullptr) {
    cx.errors.refuse(
        "`substitute()` is supported only for an argument of a helper that compiled code calls.");
  }
  return quoted_value(cx, code);
}

Value lower_get_option(Lowering& cx, const Call& call) {
  Value value = cx.constants.option(lower_to<Text>(cx, call["x"]).text());
  return value.as<Null>() != nullptr && call.given("default") != nullptr
             ? cx.evaluate(call["default"])
             : value;
}

Value lower_options(Lowering& cx, const Call& call) {
  const auto is_setting = [](const Argument& argument) { return !argument.name.empty(); };
  if (call.dots().empty() || std::any_of(call.dots().begin(), call.dots().end(), is_setting))
    cx.errors.refuse("`options()` is not supported " + std::string(cx.setting()) +
                     ", except to read options by name.");
  List options;
  for (const Argument& argument : call.dots()) {
    options.names.push_back(lower_to<Text>(cx, argument.expression).text());
    options.elements.push_back(cx.constants.option(options.names.back()));
  }
  return options;
}

// It serves `get(.Generic)`. Other variables are R's to read by name.
Value lower_get(Lowering& cx, const Call& call) {
  SEXP name = r::symbol(lower_to<Text>(cx, call["x"]).text());
  if (call.given("mode") != nullptr && lower_to<Text>(cx, call["mode"]).text() == "function")
    return cx.names.resolve(name);
  Value value =
      call.given("mode") == nullptr && !cx.frame->in_prelude ? cx.scopes.read(name) : Null{};
  if (value.as<Callable>() == nullptr)
    cx.errors.refuse("`get()` is not supported " + std::string(cx.setting()) +
                     ", except for a function.");
  return value;
}

Value lower_is_known(Lowering& cx, const Call& call) {
  const bool is_known = cx.constants.object_of(cx.lower(call["x"])) != nullptr;
  return known(cx.b, RType::Logical, cx.f.boolean(is_known));
}

}  // namespace

Value dispatch_pure(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments) {
  EvaluatedCall evaluated(cx, callee, call, arguments);
  evaluated.evaluate_all();
  evaluated.resolve_types();
  const auto result = cx.constants.call(*callee.builtin, {evaluated.values, evaluated.names()});
  return result ? *result : evaluated.as_written();
}

Builtins constant_builtins() {
  Builtins rows = {
      {"quote", {"expr"}, lower_quote, kNotGeneric},
      {"substitute", {"expr"}, lower_substitute, kNotGeneric | kNeedsAttributes},
      {"getOption", {"x", "default"}, lower_get_option, kNotGeneric},
      {"options", {"..."}, lower_options, kNotGeneric},
      {"get", {"x", "mode"}, lower_get, kNotGeneric},
      {".is_known", {"x"}, lower_is_known, kPrimitive},
  };
  // Each is in base, has no effect, and reads nothing but its arguments and the guarded settings.
  for (const char* name :
       {"all.vars", "charmatch", "chartr", "endsWith", "make.unique", "nzchar", "pmatch",
        "startsWith", "strrep", "strtoi", "substr", "substring", "utf8ToInt"})
    rows.push_back({name, {"..."}, lower_pure, kPure});
  for (const char* name : {"casefold", "deparse", "deparse1", "format", "formatC", "grep", "grepl",
                           "gsub", "make.names", "nchar", "sprintf", "strsplit", "sub", "tolower",
                           "toString", "toupper", "trimws"})
    rows.push_back({name, {"..."}, lower_pure, kPure | kReadsSettings});
  return rows;
}

}  // namespace gk::front
