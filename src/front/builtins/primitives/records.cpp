// How the prelude takes lists and records apart and puts them together, arguments among them.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

Value lower_record(Lowering& cx, const Call& call) {
  const std::optional<RecordKind> kind =
      record_kind_named(lower_to<Text>(cx, call[".kind"]).text());
  ensure(kind.has_value(), "the prelude makes only the known kinds of record");
  Record record{*kind, {}};
  for (const Argument& field : call.dots()) {
    record.fields.elements.push_back(cx.evaluate(field.expression));
    record.fields.names.push_back(field.name);
  }
  cx.s3.meet_classes(record);
  return record;
}

// The fields of a record, or the elements of an external list.
Value lower_fields(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  if (const auto* external = x.as<ExternalList>()) return cx.inputs.fields_of(*external);
  if (x.parts() == nullptr) cx.errors.refuse("A list is needed, but this is " + describe(x) + ".");
  return *x.parts();
}

Value lower_is_record(Lowering& cx, const Call& call) {
  return known(cx.b, RType::Logical, cx.f.boolean(cx.evaluate(call["x"]).as<Record>() != nullptr));
}

// `.column` and `.rows` read a list directly, without the methods of a data frame.
Value lower_column(Lowering& cx, const Call& call) {
  return list_element(cx, cx.lower(call["x"]), cx.lower(call["i"]),
                      constant_argument(cx, call["partly"]) != 0);
}

Value lower_rows(Lowering& cx, const Call& call) {
  return cx.inputs.element_of(lower_to<ExternalList>(cx, call["x"]),
                              {AccessPath::Step::Kind::Rows, ""}, ".rows");
}

// Evaluates `code` with the columns of `data`, if it has any, as variables.
Value among_columns(Lowering& cx, const Call& call, const Value& data, SEXP code) {
  if (element_type(data)) return cx.lower(code);
  const EvaluatedOperand operand(cx, placeholder(0), data);
  Callable with;
  with.builtin = find_builtin("with");
  with.name = call.callee();
  return cx.calls.call_directly(with, call.code(), {{"data", placeholder(0)}, {"expr", code}});
}

Value lower_subset(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  const Value keeps =
      call.given("subset") != nullptr ? among_columns(cx, call, x, call["subset"]) : Null{};
  Value columns = Null{};
  if (call.given("select") != nullptr) {
    const Value positions =
        cx.calls.call_prelude("column_positions", call.callee(), call.code(), {x});
    columns = among_columns(cx, call, positions, call["select"]);
  }
  return cx.calls.call_prelude("subset_of", call.callee(), call.code(), {x, keeps, columns});
}

// What the current function's `...` are called: by their names, or else at level 1 by the variables
// given, and at level 2 by any code.
Value lower_dots_names(Lowering& cx, const Call& call) {
  const std::size_t level = constant_argument(cx, call["level"]);
  const Frame& holder = *cx.scopes.owner(cx.frame, R_DotsSymbol);
  const std::vector<std::string> formals = formal_names(holder.callee.closure);
  List names;
  for (const Argument& argument : holder.given) {
    if (std::count(formals.begin(), formals.end(), argument.name) != 0) continue;
    SEXP code = argument.expression;
    std::string name = argument.name;
    if (name.empty() && TYPEOF(code) == SYMSXP) {
      if (level > 0 && !is_hidden(code) && r::text(code).rfind("..", 0) != 0) name = r::text(code);
    } else if (name.empty() && level > 1) {
      name = r::text(
          r::call_with(r::lookup_here(R_BaseEnv, Rf_install("deparse")), cx.keep(r::pruned(code))));
    }
    names.elements.emplace_back(Text{name});
    names.names.emplace_back();
  }
  return names;
}

// The number of arguments of the current call, counting empty ones but not `drop`.
Value lower_argument_count(Lowering& cx, const Call& /*call*/) {
  const std::vector<Argument>& given = cx.frame->given;
  const auto count = std::count_if(
      given.begin(), given.end(), [](const Argument& argument) { return argument.name != "drop"; });
  return known(cx.b, RType::Int64, cx.f.integer(ir::Type::Int64, count));
}

Value lower_list_names(Lowering& cx, const Call& call) {
  const List list = lower_to<List>(cx, call["x"]);
  if (std::all_of(list.names.begin(), list.names.end(),
                  [](const std::string& name) { return name.empty(); }))
    return Null{};
  List names{{}, std::vector<std::string>(list.names.size())};
  for (const std::string& name : list.names) names.elements.emplace_back(Text{name});
  return names;
}

// `names` is NULL or a list of texts.
Value lower_named_list(Lowering& cx, const Call& call) {
  List list = lower_to<List>(cx, call["x"]);
  const Value names = cx.lower(call["names"]);
  for (std::size_t k = 0; k < list.names.size(); ++k) {
    const List* given = names.as<List>();
    const Text* name =
        given != nullptr && k < given->elements.size() ? given->elements[k].as<Text>() : nullptr;
    if (given != nullptr && name == nullptr)
      cx.errors.refuse("The names of a list must be written in the code, one for each element.");
    list.names[k] = name != nullptr ? name->text() : "";
  }
  return list;
}

// One list of the elements of several.
Value lower_joined_lists(Lowering& cx, const Call& call) {
  List all;
  for (const Value& part : lower_to<List>(cx, call["lists"]).elements) {
    if (part.as<List>() == nullptr)
      cx.errors.refuse("A list is needed, but this is " + describe(part) + ".");
    const List& list = *part.as<List>();
    all.elements.insert(all.elements.end(), list.elements.begin(), list.elements.end());
    all.names.insert(all.names.end(), list.names.begin(), list.names.end());
  }
  return make_list(cx, std::move(all));
}

Value lower_call(Lowering& cx, const Call& call) {
  const Value function = cx.lower(call["what"]);
  const List arguments = lower_to<List>(cx, call["args"]);
  if (function.as<Text>() == nullptr && function.as<Callable>() == nullptr)
    cx.errors.refuse("A function is needed, but this is " + describe(function) + ".");
  const Callable callee = function.as<Text>() != nullptr
                              ? cx.names.resolve(r::symbol(function.as<Text>()->text()))
                              : *function.as<Callable>();
  if (callee.frame != nullptr || callee.closure.environment != cx.names.prelude())
    return cx.calls.call_values(callee, call.code(), arguments.elements, arguments.names);
  // The prelude's functions need to know their operands' types.
  return cx.types.by_type(call.code(), [&] {
    std::vector<Value> values;
    for (const Value& value : arguments.elements) values.push_back(cx.types.resolve_type(value));
    return cx.calls.call_values(callee, call.code(), values, arguments.names);
  });
}

Value lower_by_form(Lowering& cx, const Call& call) {
  const Callable rule = lower_to<Callable>(cx, call["rule"]);
  return with_each_form(cx, cx.evaluate(call["x"]), [&](const Value& form) {
    return cx.calls.call_values(rule, call.code(), {form}, {""});
  });
}

// The positions are the forms of a union.
Value lower_by_position(Lowering& cx, const Call& call) {
  const Callable rule = lower_to<Callable>(cx, call["rule"]);
  Opaque positions;
  positions.which = offset_argument(cx, call["offset"]);
  for (std::size_t k = constant_argument(cx, call["n"]); positions.forms.size() < k;) {
    const auto position = static_cast<std::int64_t>(positions.forms.size()) + 1;
    positions.forms.emplace_back(
        known(cx.b, RType::Integer, cx.f.integer(ir::Type::Int32, position)));
  }
  if (positions.forms.empty()) return Null{};
  return branch_on_form(cx, positions, [&](std::size_t k) {
    return cx.calls.call_values(rule, call.code(), {positions.forms[k]}, {""});
  });
}

// R's name for one of the compiler's own functions; "" for any other.
Value lower_function_name(Lowering& cx, const Call& call) {
  const Value function = cx.lower(call["f"]);
  const auto* callee = function.as<Callable>();
  return Text{callee != nullptr && callee->builtin != nullptr ? callee->builtin->name : ""};
}

Value lower_fixed(Lowering& cx, const Call& call) {
  Value x = cx.evaluate(call["x"]);
  if (cx.is_whole_function()) cx.inputs.want_fixed(x);
  return x;
}

// The result of a function in R/function-data.R on an input. NULL if `x` is not an input.
Value lower_chosen(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  const Value i = cx.lower(call["i"]);
  const auto* list = x.as<ExternalList>();
  if (list == nullptr || list->is_constant || i.as<Scalar>() == nullptr || !cx.is_whole_function())
    return Null{};
  return cx.inputs.chosen_element(*list, *i.as<Scalar>());
}

Value lower_prepared(Lowering& cx, const Call& call) {
  const Value x = cx.lower(call["x"]);
  const std::string name = lower_to<Text>(cx, call["by"]).text();
  const auto* array = x.as<Array>();
  std::optional<ExternalList> external =
      x.as<ExternalList>() != nullptr ? std::optional(*x.as<ExternalList>()) : std::nullopt;
  if (array != nullptr && array->inputs.size() == 1) {
    const AccessPath source = cx.program.inputs[*array->inputs.begin()].source;
    external = ExternalList{source, cx.inputs.peek(source)};
  }
  if (!external || external->is_constant || !cx.is_whole_function()) return Null{};
  return cx.inputs.element_of(*external, {AccessPath::Step::Kind::Prepared, name},
                              '(' + name + ')');
}

// Whether the code assigns to a part of the variable, or gives it a part of itself.
bool changes(SEXP code, SEXP variable) {
  for (std::vector<SEXP> pending = {code}; !pending.empty();) {
    SEXP call = pending.back();
    pending.pop_back();
    if (TYPEOF(call) != LANGSXP || r::is_call_to(call, "function")) continue;
    for (SEXP part = CDR(call); part != R_NilValue; part = CDR(part)) pending.push_back(CAR(part));
    if (!r::is_call_to(call, "<-") && !r::is_call_to(call, "=")) continue;
    SEXP target = CADR(call);
    while (TYPEOF(target) == LANGSXP) target = CADR(target);
    if (target == variable && (target != CADR(call) || r::mentions(CADDR(call), {variable})))
      return true;
  }
  return false;
}

// Follows an argument that has not been evaluated to the variable that it names.
bool holds_external_list(Lowering& cx, const State& state, const Frame& frame, SEXP variable) {
  const BindingPtr binding = state[frame.slots.at(variable)];
  if (!binding) return false;
  if (binding->value)
    return cx.f.equals(binding->is_set, 1) && binding->value->as<ExternalList>() != nullptr;
  const Promise& promise = *binding->promise;
  if (promise.expression == nullptr || TYPEOF(promise.expression) != SYMSXP ||
      promise.frame == &frame)
    return false;
  const Frame* owner = cx.scopes.owner(promise.frame, promise.expression);
  return owner != nullptr && holds_external_list(cx, state, *owner, promise.expression);
}

// Whether the code is `x <- c(x, ...)` or `x <- append(x, ...)`, where `x` may be a part.
// The variable whose length or elements this assignment may change by a position that is not
// written out, as `x[[i]] <- v` and `x <- c(x, list(v))` do; otherwise null.
SEXP filled_variable(SEXP code) {
  if (!r::is_call_to(code, "<-") && !r::is_call_to(code, "=") && !r::is_call_to(code, "<<-"))
    return nullptr;
  SEXP target = CADR(code);
  SEXP value = CADDR(code);
  if (TYPEOF(target) == SYMSXP) return appends(target, value) ? target : nullptr;
  while (TYPEOF(target) == LANGSXP && TYPEOF(CADR(target)) == LANGSXP) target = CADR(target);
  const bool sets =
      r::is_call_to(target, "[[") || (r::is_call_to(target, "[") && r::is_call_to(value, "list"));
  return sets && TYPEOF(CADR(target)) == SYMSXP && !Rf_isVectorAtomic(CADDR(target)) ? CADR(target)
                                                                                     : nullptr;
}

}  // namespace

void open_lists(Lowering& cx, SEXP loop) {
  if (!cx.is_whole_function() || cx.frame->in_prelude) return;
  for (std::vector<SEXP> pending = {loop}; !pending.empty();) {
    SEXP code = pending.back();
    pending.pop_back();
    if (TYPEOF(code) != LANGSXP || r::is_call_to(code, "function")) continue;
    for (SEXP part = CDR(code); part != R_NilValue; part = CDR(part)) pending.push_back(CAR(part));
    SEXP variable = filled_variable(code);
    Frame* owner = variable != nullptr ? cx.scopes.owner(cx.frame, variable) : nullptr;
    if (owner == nullptr) continue;
    const BindingPtr binding = cx.scopes.state()[owner->slots.at(variable)];
    if (!cx.f.equals(binding->is_set, 1)) continue;
    const Value& old = *binding->value;
    if (old.parts() == nullptr && old.as<ExternalList>() == nullptr) continue;
    cx.scopes.assign(*owner, variable, cx.calls.call_prelude("opened_list", "for", code, {old}));
  }
}

bool appends(SEXP target, SEXP value, std::initializer_list<const char*> functions) {
  const auto is_called = [&](const char* name) { return r::is_call_to(value, name); };
  return std::any_of(functions.begin(), functions.end(), is_called) &&
         R_compute_identical(CADR(value), target, 0) != FALSE;
}

Value open_appended(Lowering& cx, const Call& assignment, Value value) {
  SEXP target = assignment["x"];
  if (!cx.is_whole_function() || cx.frame->in_prelude || cx.frame->loop == nullptr ||
      (value.as<List>() == nullptr && !is_union(value)) || !appends(target, assignment["value"]))
    return value;
  if (TYPEOF(target) == SYMSXP) {
    // Any other list is either open already, or made anew in each iteration.
    const Value old = cx.scopes.read(target);
    if (old.as<Null>() == nullptr && !is_union(old)) return value;
  }
  return with_each_form(cx, value, [&](const Value& form) {
    if (form.as<List>() == nullptr) return form;
    return cx.calls.call_prelude("opened_list", "<-", assignment.code(), {form});
  });
}

void own_external_lists(Lowering& cx, SEXP construct) {
  if (!cx.is_whole_function() || cx.frame->in_prelude) return;
  const State state = cx.scopes.state();
  std::vector<SEXP> changed;
  for (const auto& [variable, slot] : cx.frame->slots) {
    if (holds_external_list(cx, state, *cx.frame, variable) && changes(construct, variable))
      changed.push_back(variable);
  }
  std::sort(changed.begin(), changed.end(), [](SEXP a, SEXP b) { return r::text(a) < r::text(b); });
  for (SEXP variable : changed) {
    cx.scopes.set(*cx.frame, variable,
                  cx.calls.call_prelude("as_own_list", "<-", construct,
                                        {cx.scopes.read_in(*cx.frame, variable)}));
  }
}

Builtins record_builtins() {
  return {
      {"subset", {"x", "subset", "select"}, lower_subset, kNeedsAttributes},
      {".record", {".kind", "..."}, lower_record, kPrimitive},
      {".fields", {"x"}, lower_fields, kPrimitive},
      {".is_record", {"x"}, lower_is_record, kPrimitive},
      {".column", {"x", "i", "partly"}, lower_column, kPrimitive},
      {".rows", {"x"}, lower_rows, kPrimitive},
      {".dots_names", {"level"}, lower_dots_names, kPrimitive},
      {".argument_count", {}, lower_argument_count, kPrimitive},
      {".list_names", {"x"}, lower_list_names, kPrimitive},
      {".named_list", {"x", "names"}, lower_named_list, kPrimitive},
      {".joined_lists", {"lists"}, lower_joined_lists, kPrimitive},
      {".call", {"what", "args"}, lower_call, kPrimitive},
      {".by_form", {"x", "rule"}, lower_by_form, kPrimitive},
      {".by_position", {"offset", "n", "rule"}, lower_by_position, kPrimitive},
      {".function_name", {"f"}, lower_function_name, kPrimitive},
      {".fixed", {"x"}, lower_fixed, kPrimitive},
      {".prepared", {"x", "by"}, lower_prepared, kPrimitive},
      {".chosen", {"x", "i"}, lower_chosen, kPrimitive},
  };
}

}  // namespace gk::front
