// Control flow and functions.
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

Value lower_braces(Lowering& cx, const Call& call) {
  SEXP srcrefs = cx.frame->in_prelude ? R_NilValue : r::srcref(call.code());
  const Scoped outer(cx.errors.location, cx.errors.location);
  Value last;
  R_xlen_t position = 0;
  for (const Argument& statement : call.dots()) {
    if (TYPEOF(srcrefs) == VECSXP && ++position < Rf_xlength(srcrefs)) {
      cx.errors.location.srcref = VECTOR_ELT(srcrefs, position);
    }
    cx.errors.location = cx.errors.location_of(statement.expression);
    last = cx.obstacles.lower_statement(statement.expression);
  }
  return last;
}

Value lower_or_null(Lowering& cx, SEXP given) {
  return given != nullptr ? cx.evaluate(given) : Null{};
}

Value lower_identity(Lowering& cx, const Call& call) { return lower_or_null(cx, call.given("x")); }

Value lower_if(Lowering& cx, const Call& call) {
  if (!cx.results.is_tail(call.code())) own_external_lists(cx, call.code());
  const auto arm = [&](SEXP code) {
    Value value = lower_or_null(cx, code);
    value.is_invisible = value.is_invisible || code == nullptr;
    if (cx.results.is_tail(call.code())) cx.results.return_from_function(value);
    return value;
  };
  return cx.exits.branch(
      cx.condition(call["cond"]), [&] { return arm(call["yes"]); },
      [&] { return arm(call.given("no")); });
}

// The elements of a list differ in kind, so each has a copy of the body.
Value unroll_for(Lowering& cx, const Call& call, const List& list) {
  Frame::Loop targets{};
  const Scoped inside(cx.frame->loop, &targets);
  return cx.flow.block(targets.on_break, [&] {
    for (const Value& element : list.elements) {
      cx.scopes.assign(*cx.frame, call["var"], element);
      cx.flow.block(targets.on_next, [&] {
        cx.evaluate(call["body"]);
        return Null{};
      });
    }
    return Null{};
  });
}

Value loop_over_long_list(Lowering& cx, const Call& call, const Value& list) {
  const ir::Value length =
      cx.number(cx.element(cx.calls.call_prelude("loop_length", "for", call.code(), {list})))
          .number;
  ir::Value offset;
  cx.flow.loop(
      call.code(), [&](ir::Value count) { return cx.b.less(offset = count, length); },
      [&] {
        cx.scopes.assign(*cx.frame, call["var"],
                         cx.calls.call_prelude("element_of", "for", call.code(),
                                               {list, known(cx.b, RType::Int64, offset)}));
        return cx.evaluate(call["body"]);
      });
  return Null{};
}

Value loop_over(Lowering& cx, const Call& call, Value over) {
  if (over.as<ExternalList>() != nullptr || over.as<Record>() != nullptr ||
      (over.as<Text>() != nullptr && cx.is_whole_function()))
    over = cx.calls.call_prelude("loop_sequence", "for", call.code(), {over});
  if (over.as<Null>() != nullptr) return Null{};
  if (const auto* list = over.as<List>()) return unroll_for(cx, call, *list);
  if (over.as<Record>() != nullptr) return loop_over_long_list(cx, call, over);
  if (over.as<OptionalScalar>() != nullptr && cx.is_whole_function())
    over = with_tag(cx.f, flatten(cx.b, over, held_type(over).value()), over.tag);
  const ir::Value length = length_of(cx, over);
  if (!length) cx.errors.refuse("Cannot loop over " + describe(over) + ".");
  ir::Value iteration;
  cx.flow.loop(
      call.code(), [&](ir::Value count) { return cx.b.less(iteration = count, length); },
      [&] {
        cx.scopes.assign(*cx.frame, call["var"],
                         with_tag(cx.f, element_at(cx, over, iteration), over.tag));
        return cx.evaluate(call["body"]);
      });
  return Null{};
}

Value lower_for(Lowering& cx, const Call& call) {
  open_lists(cx, call.code());
  own_external_lists(cx, call.code());
  if (lower_for_all(cx, call)) return Null{};
  SEXP variable = call["var"];
  if (TYPEOF(variable) != SYMSXP) cx.errors.refuse("A `for` loop needs a name for its variable.");
  const Value over =
      cx.locals.own(cx.evaluate(call["seq"]), {cx.frame, call.code(), ""}, std::nullopt);
  if (may_be(cx, over.classes, DataClass::Kind::Factor))
    cx.errors.refuse("A loop over a factor would give its labels.", "Loop over `as.integer(f)`.");
  if (const auto* array = over.as<Array>()) cx.inputs.will_snapshot(*array);
  // After a loop of no iterations R leaves NULL in the variable.
  cx.scopes.bind(*cx.frame, variable, {nullptr, cx.frame, cx.errors.location});
  return with_each_form(cx, over, [&](const Value& form) { return loop_over(cx, call, form); });
}

template <bool kTests>
Value lower_while(Lowering& cx, const Call& call) {
  open_lists(cx, call.code());
  own_external_lists(cx, call.code());
  if (kTests && lower_counted_while(cx, call)) return Null{};
  cx.flow.loop(
      call.code(),
      [&](ir::Value /*count*/) { return kTests ? cx.condition(call["cond"]) : cx.f.boolean(true); },
      [&] { return cx.evaluate(call["body"]); });
  return Null{};
}

template <Join* Frame::Loop::* kTarget>
Value lower_jump(Lowering& cx, const Call& call) {
  Join* target = cx.frame->loop != nullptr ? cx.frame->loop->*kTarget : nullptr;
  if (target == nullptr) cx.errors.refuse(quoted(call.callee()) + " is not inside a loop's body.");
  cx.flow.leave(*target, Null{});
}

Value lower_return(Lowering& cx, const Call& call) {
  if (cx.frame->on_return == nullptr) cx.errors.refuse("There is no function to return from.");
  Value value = lower_or_null(cx, call.given("value"));
  if (cx.is_outermost_frame() && !cx.iterations.is_in_parallel_for())
    cx.results.return_from_function(value, /*is_return=*/cx.environments.is_in_frame());
  cx.flow.leave(*cx.frame->on_return, std::move(value));
}

// With a number that selects nothing R gives NULL, which is of use only as a statement.
Value choose_by_number(Lowering& cx, const Scalar& selector, const std::vector<Argument>& cases,
                       std::size_t k) {
  if (k == cases.size()) return Null{};
  const auto position =
      known(cx.b, RType::Integer, cx.f.integer(ir::Type::Int32, static_cast<int>(k) + 1));
  const Scoped nested = cx.go_deeper();
  return cx.flow.branch(
      compare(cx, ir::Op::Equal, selector, position).number,
      [&] { return cx.evaluate(cases[k].expression); },
      [&] { return choose_by_number(cx, selector, cases, k + 1); });
}

// The code that `switch()` evaluates for this name, after falling through empty alternatives.
Value choose_by_name(Lowering& cx, const std::string& name, const std::vector<Argument>& cases) {
  const auto named = [&](const std::string& wanted) {
    return std::find_if(cases.begin(), cases.end(),
                        [&](const Argument& c) { return c.name == wanted; });
  };
  auto chosen = named(name) != cases.end() ? named(name) : named("");
  while (chosen != cases.end() && chosen->expression == R_MissingArg) ++chosen;
  if (chosen != cases.end()) return cx.evaluate(chosen->expression);
  Value none = Null{};
  none.is_invisible = true;
  return none;
}

// Tests the alternatives from the `k`th on. Those that fall through share one branch.
Value choose_by_string(Lowering& cx, const Scalar& selector, const std::vector<Argument>& cases,
                       std::size_t k) {
  if (k == cases.size()) return choose_by_name(cx, "", cases);
  ir::Value matches = cx.f.boolean(false);
  std::string name;
  for (bool falls_through = true; falls_through && k < cases.size(); ++k) {
    falls_through = cases[k].expression == R_MissingArg;
    if (cases[k].name.empty()) continue;
    const auto is_same = [&](const Argument& other) { return other.name == cases[k].name; };
    if (&*std::find_if(cases.begin(), cases.end(), is_same) != &cases[k]) continue;
    name = cases[k].name;
    matches =
        cx.b.or_(matches, compare(cx, ir::Op::Equal, selector, string_constant(cx.b, name)).number);
    if (name == "NA") matches = cx.b.or_(matches, is_na(cx.b, selector));
  }
  const Scoped nested = cx.go_deeper();
  return cx.flow.branch(
      matches, [&] { return choose_by_name(cx, name, cases); },
      [&] { return choose_by_string(cx, selector, cases, k); });
}

Value choose(Lowering& cx, const Call& call, const Value& selector) {
  const std::vector<Argument>& cases = call.dots();
  if (const auto* text = selector.as<Text>()) return choose_by_name(cx, text->text(), cases);
  if (held_type(selector) == RType::String) {
    const auto is_default = [](const Argument& c) { return c.name.empty(); };
    if (std::count_if(cases.begin(), cases.end(), is_default) > 1)
      cx.errors.refuse("`switch()` has more than one default.");
    const Scalar string = cx.element(untagged(selector), call["EXPR"]);
    const ir::Value type = type_code(cx.f, selector);
    cx.errors.check(cx.b.equal(type, cx.b.like(type, static_cast<int>(RType::String))),
                    {"`switch()` is given a string at some times and a logical value at others."});
    return choose_by_string(cx, string, cases, 0);
  }
  const Scalar number =
      coerce(cx, cx.number(cx.scalar(untagged(selector), call["EXPR"])), RType::Integer);
  Value chosen = choose_by_number(cx, number, cases, 0);
  if (auto* optional = chosen.as<OptionalScalar>())
    optional->reason = "`switch()` has no such alternative.";
  return chosen;
}

Value lower_switch(Lowering& cx, const Call& call) {
  return with_each_form(cx, cx.evaluate(call["EXPR"]),
                        [&](const Value& selector) { return choose(cx, call, selector); });
}

Value lower_function(Lowering& cx, const Call& call) {
  Callable closure;
  closure.closure = {CADR(call.code()), CADDR(call.code()), nullptr};
  if (!Rf_isPairList(closure.closure.formals) || TYPEOF(closure.closure.formals) == LANGSXP) {
    cx.errors.refuse("A function's formal arguments are malformed.");
  }
  closure.frame = cx.frame;
  closure.name = "function";
  return closure;
}

Callable enclose(Lowering& cx, const Call& call, SEXP formals) {
  Callable closure;
  closure.closure = {formals, call["expr"], nullptr};
  closure.frame = cx.frame;
  closure.name = call.callee();
  return closure;
}

Value lower_local(Lowering& cx, const Call& call) {
  return cx.calls.call(enclose(cx, call, R_NilValue), call.code(), {});
}

Value lower_replicate(Lowering& cx, const Call& call) {
  const Value simplify =
      call.given("simplify") != nullptr ? cx.lower(call["simplify"]) : Text{"array"};
  return cx.calls.call_prelude("replicate_function", call.callee(), call.code(),
                               {cx.lower(call["n"]), enclose(cx, call, R_NilValue), simplify});
}

// The names that the code may read as variables, in a fixed order.
std::set<std::string> variables_of(SEXP code) {
  std::set<std::string> names;
  for (std::vector<SEXP> pending = {code}; !pending.empty();) {
    SEXP part = pending.back();
    pending.pop_back();
    if (TYPEOF(part) == SYMSXP && part != R_MissingArg && part != R_DotsSymbol)
      names.insert(r::text(part));
    if (TYPEOF(part) == LANGSXP && TYPEOF(CAR(part)) == SYMSXP) part = CDR(part);
    for (; TYPEOF(part) == LANGSXP || TYPEOF(part) == LISTSXP; part = CDR(part))
      pending.push_back(CAR(part));
  }
  return names;
}

// A long list's names are known only at run time, so each variable is set if the list has it.
void set_if_present(Lowering& cx, const Call& call, Frame& inner, const std::string& name,
                    const Value& list) {
  SEXP symbol = r::symbol(name);
  SEXP outer = cx.inputs.peek(cx.scopes.outer_source(symbol, false));
  const bool is_defined =
      cx.scopes.owner(&inner, symbol) != nullptr || (outer != nullptr && !Rf_isFunction(outer));
  const Scalar offset = cx.element(
      cx.calls.call_prelude("field_offset", call.callee(), call.code(), {list, Text{name}}));
  if (is_defined && cx.speculation.speculate(offset.missing, "the list has no " + name)) return;
  const Code nothing = [] { return Null{}; };
  cx.flow.branch(offset.missing, nothing, [&] {
    cx.scopes.set(inner, symbol,
                  cx.calls.call_prelude("element_of", call.callee(), call.code(),
                                        {list, known(cx.b, offset.type, offset.number)}));
    return Null{};
  });
}

// The expression is the body of a function, whose variables are the fields that it mentions.
Value evaluate_among(Lowering& cx, const Call& call, const Value& data) {
  const Value lists = cx.calls.call_prelude("lists_for_with", call.callee(), call.code(), {data});
  const std::set<std::string> names = variables_of(call["expr"]);
  Frame& inner = cx.calls.enter(enclose(cx, call, R_NilValue), call.code());
  for (const Value& part : lists.as<List>()->elements) {
    const List* list = part.as<List>();
    for (const std::string& name : list != nullptr ? std::set<std::string>{} : names)
      set_if_present(cx, call, inner, name, part);
    for (std::size_t k = list != nullptr ? list->names.size() : 0; k-- > 0;) {
      if (list->names[k].empty()) continue;
      SEXP symbol = r::symbol(list->names[k]);
      if (r::mentions(call["expr"], {symbol}))
        cx.scopes.set(inner, symbol,
                      cx.locals.own_variable(inner, symbol, list->elements[k], true));
    }
  }
  return cx.calls.run_body(inner);
}

Value lower_with(Lowering& cx, const Call& call) {
  return with_each_form(cx, cx.lower(call["data"]),
                        [&](const Value& data) { return evaluate_among(cx, call, data); });
}

Value lower_recall(Lowering& cx, const Call& call) {
  Callable callee = cx.frame->callee;
  // The frames of `local()` and its kin have the builtin's name.
  if ((cx.is_outermost_frame() && cx.environments.is_in_frame()) ||
      find_builtin(callee.name) != nullptr)
    cx.errors.refuse("`Recall()` cannot be compiled apart from the rest of its function.");
  callee.definition = nullptr;
  return cx.calls.call(callee, call.code(), call.dots());
}

Value lower_device_function(Lowering& cx, const Call& call) {
  Value marked = cx.lower(call["f"]);
  if (marked.as<Callable>() == nullptr)
    cx.errors.refuse("`deviceFunction()` needs a function, not " + describe(marked) + ".");
  marked.as<Callable>()->writes_through = true;
  return marked;
}

Value lower_missing(Lowering& cx, const Call& call) {
  if (TYPEOF(call["x"]) != SYMSXP) cx.errors.refuse("`missing()` needs the name of an argument.");
  if (cx.is_outermost_frame() && cx.environments.is_in_frame())
    cx.errors.refuse("`missing()` cannot be compiled apart from the rest of its function.");
  const bool is_absent = cx.frame->absent.count(call["x"]) != 0;
  if (is_absent && cx.frame->assigned.count(call["x"]) != 0) {
    cx.errors.refuse("`missing()` cannot be asked of an argument after it has been assigned.");
  }
  return known(cx.b, RType::Logical, cx.f.boolean(is_absent));
}

Value lower_namespace(Lowering& cx, const Call& call) {
  const auto is_name = [](SEXP x) {
    return TYPEOF(x) == SYMSXP || (TYPEOF(x) == STRSXP && Rf_length(x) == 1);
  };
  if (!is_name(call["pkg"]) || !is_name(call["name"]))
    cx.errors.refuse("`::` needs a package and a name.");
  const std::string name = r::text(call["name"]);
  if (r::text(call["pkg"]) == "gpukernel") {
    if (const auto ours = cx.names.resolve_builtin(name)) return *ours;
  }
  SEXP object = r::evaluate_or_null(call.code());
  if (object == nullptr)
    cx.errors.refuse("The package " + r::text(call["pkg"]) +
                     " is not installed, or does not export " + quoted(name) + ".");
  return cx.inputs.import({name}, cx.keep(object), true);
}

}  // namespace

Builtins control_builtins() {
  return {
      {"{", {"..."}, lower_braces, kSyntax | kKeepsVisibility},
      {"(", {"x"}, lower_identity, kSyntax | kChains},
      {"identity", {"x"}, lower_identity, kPassesValues | kTakesUnions},
      {"invisible", {"x"}, lower_identity, kPassesValues | kTakesUnions | kInvisible},
      {"force", {"x"}, lower_identity, kPassesValues | kTakesUnions},
      {"if", {"cond", "yes", "no"}, lower_if, kSyntax | kKeepsVisibility},
      {"switch", {"EXPR", "..."}, lower_switch, kKeepsVisibility | kTakesUnions | kChooses},
      {"for", {"var", "seq", "body"}, lower_for, kSyntax | kInvisible},
      {"while", {"cond", "body"}, lower_while<true>, kSyntax | kInvisible},
      {"repeat", {"body"}, lower_while<false>, kSyntax | kInvisible},
      {"break", {}, lower_jump<&Frame::Loop::on_break>, kSyntax},
      {"next", {}, lower_jump<&Frame::Loop::on_next>, kSyntax},
      {"return", {"value"}, lower_return, kSyntax | kKeepsVisibility},
      {"function", {"..."}, lower_function, kSyntax},
      {"local", {"expr"}, lower_local, kPassesValues | kKeepsVisibility},
      {"replicate", {"n", "expr", "simplify"}, lower_replicate},
      {"with", {"data", "expr"}, lower_with, kKeepsVisibility | kTakesUnions},
      {"Recall", {"..."}, lower_recall, kPassesValues | kTakesUnions | kKeepsVisibility},
      {"deviceFunction", {"f"}, lower_device_function},
      {"missing", {"x"}, lower_missing},
      {"::", {"pkg", "name"}, lower_namespace},
      {":::", {"pkg", "name"}, lower_namespace},
  };
}

}  // namespace gk::front
