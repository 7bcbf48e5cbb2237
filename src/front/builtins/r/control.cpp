// Control flow and functions.
#include "front/builtins/families.h"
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
    last = cx.evaluate(statement.expression);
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
  return cx.flow.branch(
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
        cx.lower(call["body"]);
        return Null{};
      });
    }
    return Null{};
  });
}

Value loop_over_ragged(Lowering& cx, const Call& call, const Value& list) {
  const ir::Value length =
      cx.number(cx.element(cx.calls.call_prelude("ragged_length", "for", call.code(), {list})))
          .number;
  ir::Value offset;
  cx.flow.loop(
      call.code(), [&](ir::Value count) { return cx.b.less(offset = count, length); },
      [&] {
        cx.scopes.assign(*cx.frame, call["var"],
                         cx.calls.call_prelude("ragged_element", "for", call.code(),
                                               {list, known(cx.b, RType::Int64, offset)}));
        return cx.lower(call["body"]);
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
  if (over.as<Null>() != nullptr) return Null{};
  if (const auto* list = over.as<List>()) return unroll_for(cx, call, *list);
  if (over.as<ExternalList>() != nullptr) {
    const Value list = cx.calls.call_prelude("loop_list", "for", call.code(), {over});
    return list.as<List>() != nullptr ? unroll_for(cx, call, *list.as<List>())
                                      : loop_over_ragged(cx, call, list);
  }
  if (is_record(over, RecordKind::Ragged)) return loop_over_ragged(cx, call, over);
  if (const auto* record = over.as<Record>();
      record != nullptr && record->kind == RecordKind::Object)
    return unroll_for(cx, call, *record->fields.elements[0].as<List>());
  const ir::Value length = length_of(cx, over);
  if (!length) cx.errors.refuse("Cannot loop over " + describe(over) + ".");
  ir::Value iteration;
  cx.flow.loop(
      call.code(), [&](ir::Value count) { return cx.b.less(iteration = count, length); },
      [&] {
        cx.scopes.assign(*cx.frame, variable,
                         with_tag(cx.f, element_at(cx, over, iteration), over.tag));
        return cx.lower(call["body"]);
      });
  return Null{};
}

template <bool kTests>
Value lower_while(Lowering& cx, const Call& call) {
  open_lists(cx, call.code());
  own_external_lists(cx, call.code());
  cx.flow.loop(
      call.code(),
      [&](ir::Value /*count*/) { return kTests ? cx.condition(call["cond"]) : cx.f.boolean(true); },
      [&] { return cx.lower(call["body"]); });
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
    cx.results.return_from_function(value);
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

Value lower_switch(Lowering& cx, const Call& call) {
  const Value selector = cx.lower_as_held(call["EXPR"]);
  const std::vector<Argument>& cases = call.dots();
  const auto* text = selector.as<Text>();
  if (text == nullptr) {
    const Scalar number = coerce(cx, cx.number(cx.scalar(selector, call["EXPR"])), RType::Integer);
    Value chosen = choose_by_number(cx, number, cases, 0);
    if (auto* optional = chosen.as<OptionalScalar>())
      optional->reason = "`switch()` has no such alternative.";
    return chosen;
  }
  const auto named = [&](const std::string& name) {
    return std::find_if(cases.begin(), cases.end(),
                        [&](const Argument& c) { return c.name == name; });
  };
  auto chosen = named(text->text()) != cases.end() ? named(text->text()) : named("");
  while (chosen != cases.end() && chosen->expression == R_MissingArg) ++chosen;
  return chosen != cases.end() ? cx.evaluate(chosen->expression) : Null{};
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

// The expression is the body of a function, whose arguments are the fields that it mentions.
Value lower_with(Lowering& cx, const Call& call) {
  const Value data =
      cx.calls.call_prelude("as_list", call.callee(), call.code(), {cx.lower(call["data"])});
  if (data.as<List>() == nullptr)
    cx.errors.refuse("`with()` needs a list, not " + describe(data) + ".");
  const List& fields = *data.as<List>();
  SEXP formals = R_NilValue;
  List used;
  for (std::size_t k = 0; k < fields.names.size(); ++k) {
    const std::string& name = fields.names[k];
    if (name.empty() || r::match_name(used.names, name, false) ||
        !r::mentions(call["expr"], {r::symbol(name)}))
      continue;
    formals = cx.keep(Rf_cons(R_MissingArg, formals));
    SET_TAG(formals, r::symbol(name));
    used.elements.push_back(fields.elements[k]);
    used.names.push_back(name);
  }
  return cx.calls.call_values(enclose(cx, call, formals), call.code(), used.elements, used.names);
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
      {"identity", {"x"}, lower_identity, kPassesValues},
      {"invisible", {"x"}, lower_identity, kPassesValues | kInvisible},
      {"force", {"x"}, lower_identity, kPassesValues},
      {"if", {"cond", "yes", "no"}, lower_if, kSyntax | kKeepsVisibility},
      {"switch", {"EXPR", "..."}, lower_switch, kKeepsVisibility | kChooses},
      {"for", {"var", "seq", "body"}, lower_for, kSyntax | kInvisible},
      {"while", {"cond", "body"}, lower_while<true>, kSyntax | kInvisible},
      {"repeat", {"body"}, lower_while<false>, kSyntax | kInvisible},
      {"break", {}, lower_jump<&Frame::Loop::on_break>, kSyntax},
      {"next", {}, lower_jump<&Frame::Loop::on_next>, kSyntax},
      {"return", {"value"}, lower_return, kSyntax | kKeepsVisibility},
      {"function", {"..."}, lower_function, kSyntax},
      {"local", {"expr"}, lower_local, kPassesValues | kKeepsVisibility},
      {"replicate", {"n", "expr", "simplify"}, lower_replicate},
      {"with", {"data", "expr"}, lower_with, kKeepsVisibility},
      {"deviceFunction", {"f"}, lower_device_function},
      {"missing", {"x"}, lower_missing},
      {"::", {"pkg", "name"}, lower_namespace},
      {":::", {"pkg", "name"}, lower_namespace},
  };
}

}  // namespace gk::front
