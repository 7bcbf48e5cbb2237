#include <algorithm>

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

using Names = std::set<std::string>;

// The prelude has the rules of these, or refuses what it lacks.
bool is_known_class(const std::string& name) {
  static const Names known = {"AsIs",
                              "array",
                              "matrix",
                              "table",
                              "xtabs",
                              "ts",
                              "mts",
                              "factor",
                              "ordered",
                              "Date",
                              "POSIXct",
                              "POSIXt",
                              "difftime",
                              "integer64",
                              "data.frame",
                              "tbl",
                              "tbl_df",
                              "spec_tbl_df",
                              "grouped_df",
                              "rowwise_df",
                              "data.table",
                              "deviceGraph",
                              "dist",
                              "omit",
                              "rle",
                              "list",
                              "numeric",
                              "integer",
                              "gpukernel_plural"};
  return known.count(name) != 0;
}

// Those by which R looks for a method in a call of this function.
std::vector<std::string> generics_of(const Builtin& builtin) {
  if (builtin.has(kNotGeneric)) return {};
  if (builtin.has(kOpsGroup)) return {builtin.name, "Ops"};
  if (builtin.has(kMathGroup)) return {builtin.name, "Math"};
  if (builtin.has(kSummaryGroup)) return {builtin.name, "Summary"};
  return builtin.generics.empty() ? std::vector{builtin.name} : builtin.generics;
}

SEXP table_symbol() { return Rf_install(".__S3MethodsTable__."); }

// R's function of this name, and the namespace that has it. That is base if none does.
std::pair<SEXP, SEXP> function_of_r(const std::string& name) {
  for (const char* package : {"base", "stats", "utils"}) {
    SEXP home = r::namespace_of(package);
    if (SEXP function = r::lookup_here(home, r::symbol(name))) return {function, home};
  }
  return {R_NilValue, R_BaseNamespace};
}

// Whether R's function is itself the generic, and does not merely call one.
bool is_generic(const Builtin& builtin, const std::string& generic) {
  SEXP function = function_of_r(builtin.name).first;
  if (function != function_of_r(generic).first) return false;
  if (TYPEOF(function) == CLOSXP) return r::calls_use_method(function);
  static const std::vector<std::string> listed =
      r::texts(r::lookup_here(R_BaseEnv, Rf_install(".S3PrimitiveGenerics")));
  return builtin.has(kOpsGroup | kMathGroup | kSummaryGroup | kSelects) ||
         std::find(listed.begin(), listed.end(), builtin.name) != listed.end();
}

// Whether R's default treats numbers with a class as it does numbers with any other attribute.
bool sees_only_numbers(const Builtin& builtin) {
  if (builtin.name == "mean") return true;
  return builtin.has(kOpsGroup | kMathGroup | kSummaryGroup | kSelects) &&
         builtin.name != "range" && Rf_isPrimitive(function_of_r(builtin.name).first) != FALSE;
}

// `x[]` keeps the class, which any other subscript drops.
bool is_whole_subscript(const Builtin& builtin, const std::vector<Argument>& arguments) {
  return builtin.name == "[" && (arguments.size() < 2 || (arguments.size() == 2 &&
                                                          arguments[1].expression == R_MissingArg));
}

// The positions of the arguments that can choose the method.
std::vector<std::size_t> dispatched_on(const Builtin& builtin,
                                       const std::vector<Argument>& arguments) {
  std::vector<std::size_t> positions;
  const auto first_named = [&](const std::string& name) {
    return std::find_if(arguments.begin(), arguments.end(),
                        [&](const Argument& argument) { return argument.name == name; });
  };
  auto first = builtin.formals.empty() ? arguments.end() : first_named(builtin.formals[0]);
  if (first == arguments.end()) first = builtin.handler == nullptr ? first_named("") : first;
  if (first == arguments.end()) first = arguments.begin();
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (argument == first || builtin.has(kOpsGroup | kBinds))
      positions.push_back(argument - arguments.begin());
  }
  return positions;
}

// Whether the generic's arguments after the first reach the same formals by position as by name.
bool takes_in_order(const Callable& method, const Callable& generic) {
  const std::vector<std::string> own =
      method.builtin != nullptr ? method.builtin->formals : formal_names(method.closure);
  const std::vector<std::string> wanted = formal_names(generic.closure);
  for (std::size_t k = 1; k < wanted.size() && wanted[k] != "..."; ++k) {
    if (k >= own.size() || own[k] != wanted[k]) return false;
  }
  return true;
}

bool takes_field(const Builtin& builtin) { return builtin.name == "$" || builtin.name == "$<-"; }

// What R gives the method of a builtin.
std::vector<Argument> for_method(Lowering& cx, const Builtin& builtin,
                                 std::vector<Argument> arguments) {
  if (takes_field(builtin) && arguments.size() > 1 && TYPEOF(arguments[1].expression) == SYMSXP)
    arguments[1].expression = cx.keep(Rf_ScalarString(PRINTNAME(arguments[1].expression)));
  const auto is_na_rm = [](const Argument& argument) { return argument.name == "na.rm"; };
  if (builtin.has(kSummaryGroup) && std::none_of(arguments.begin(), arguments.end(), is_na_rm))
    arguments.push_back({"na.rm", cx.keep(Rf_ScalarLogical(FALSE))});
  return arguments;
}

}  // namespace

std::vector<Argument> bound_arguments(Lowering& cx, const Frame& frame) {
  const std::vector<std::string> formals = formals_of(cx, frame.call, frame.callee, frame.given);
  std::vector<Argument> bound = frame.given;
  auto dot = frame.dots.begin();
  for (std::size_t k = 0; k < bound.size(); ++k) {
    SEXP variable = formals[k] == "..." ? dot++->expression : r::symbol(formals[k]);
    if (bound[k].expression != R_MissingArg) bound[k].expression = variable;
  }
  return bound;
}

void S3Methods::meet_classes(const Value& object, SEXP given) {
  const ClassNames names =
      given != R_NilValue ? r::texts(given) : class_attribute(cx, object).value_or(ClassNames{});
  const bool is_factor = std::find(names.begin(), names.end(), "factor") != names.end();
  const bool is_s4 = Rf_getAttrib(given, Rf_install("package")) != R_NilValue;
  bool is_new = false;
  for (const std::string& name : names) {
    has_factor_subclass_ |= is_factor && name != "factor" && name != "ordered";
    if (name == "AsIs") lose_class();
    if (is_s4) s4_classes_.insert(name);
    if (!is_known_class(name)) is_new |= cx.inferred.classes.insert(name).second;
  }
  if (is_new) throw Restart{};
}

bool S3Methods::may_be_s4(const ClassNames& classes) const {
  return !classes.empty() && s4_classes_.count(classes[0]) != 0;
}

Dispatch S3Methods::begin(std::vector<std::string> generics) {
  SEXP& table = tables_[generics[0]];
  if (table == nullptr) table = r::lookup_here(function_of_r(generics[0]).second, table_symbol());
  return {std::move(generics), table, cx.frame};
}

Dispatch S3Methods::begin(const std::string& generic) {
  // Methods are registered where the generic of that name is defined.
  const AccessPath source = cx.scopes.outer_source(r::symbol(generic), true);
  SEXP function = cx.inputs.peek(source);
  SEXP home = function == nullptr          ? R_GlobalEnv
              : TYPEOF(function) == CLOSXP ? Rf_topenv(R_NilValue, r::closure(function).environment)
                                           : R_BaseNamespace;
  const AccessPath table{"the table of methods", -1, home, table_symbol()};
  Dispatch dispatch{
      {generic}, cx.inputs.peek(table), cx.frame->caller != nullptr ? cx.frame->caller : cx.frame};
  cx.inputs.guard(table, dispatch.table);
  dispatch.owns_table = dispatch.table == r::lookup_here(home, table_symbol());
  return dispatch;
}

std::pair<SEXP, SEXP> S3Methods::look_up(const Dispatch& dispatch, const std::string& name) {
  const bool guards = !cx.frame->in_prelude || dispatch.builtin;
  const auto find = [&](const AccessPath& source) {
    SEXP found = cx.inputs.peek(source);
    if (guards && guarded_.emplace(source.environment, source.symbol).second)
      cx.inputs.guard(source, found);
    return found;
  };
  const Scoped there(cx.frame, users_frame(dispatch.origin));
  SEXP symbol = r::symbol(name);
  return {find(cx.scopes.outer_source(symbol, true)),
          dispatch.table != nullptr ? find({name, -1, dispatch.table, symbol, true}) : nullptr};
}

bool S3Methods::has_method(const Dispatch& dispatch, const std::string& name) {
  const auto [nearby, registered] = look_up(dispatch, name);
  return nearby != nullptr || registered != nullptr ||
         cx.scopes.owner(users_frame(dispatch.origin), r::symbol(name)) != nullptr;
}

std::optional<S3Methods::Method> S3Methods::first_method(const Dispatch& dispatch,
                                                         const ClassNames& classes) {
  for (auto own = classes.begin(); own != classes.end(); ++own) {
    for (const std::string& generic : dispatch.generics) {
      if (has_method(dispatch, generic + '.' + *own))
        return Method{generic + '.' + *own, {own + 1, classes.end()}};
    }
  }
  return std::nullopt;
}

std::optional<S3Methods::Method> S3Methods::own_method(const Dispatch& dispatch,
                                                       const Value& object) {
  ClassNames classes =
      class_attribute(cx, object)
          .value_or(ClassNames(cx.inferred.classes.begin(), cx.inferred.classes.end()));
  classes.erase(std::remove_if(classes.begin(), classes.end(), is_known_class), classes.end());
  return first_method(dispatch, classes);
}

void S3Methods::refuse(const Method& method) {
  cx.errors.refuse("R may call the method " + quoted(method.name) +
                       " here, which is not supported " +
                       (cx.is_whole_function() ? "in this place." : "in a kernel."),
                   "Do this beforehand, in R, or pass the object through `unclass()`.");
}

void S3Methods::refuse_methods(const std::vector<std::string>& generics, const Value& object) {
  if (cx.inferred.classes.empty() || is_in_default_) return;
  for (const std::string& generic : generics) {
    if (const auto method = own_method(begin(std::vector{generic}), object)) refuse(*method);
  }
}

// Nothing if the builtin itself is to serve. The operands of an operator must agree.
std::optional<S3Methods::Method> S3Methods::choose_method(const Dispatch& dispatch,
                                                          const std::vector<Value>& objects) {
  std::optional<Method> chosen;
  for (const Value& object : objects) {
    if (!chosen) chosen = own_method(dispatch, object);
  }
  if (!chosen) return std::nullopt;
  if (!dispatch.builtin) refuse(*chosen);
  for (auto object = objects.rbegin(); object != objects.rend(); ++object) {
    const std::optional<ClassNames> classes = class_attribute(cx, *object);
    if (!classes || may_be_s4(*classes)) refuse(*chosen);
    const std::optional<Method> first = first_method(dispatch, *classes);
    if (first && first->name != chosen->name) refuse(*chosen);
    if (first) chosen = first;
  }
  return chosen;
}

Value S3Methods::call_method(Dispatch dispatch, const Method& method, SEXP call,
                             const std::vector<Argument>& arguments) {
  const Scoped nested = cx.go_deeper();
  const auto [nearby, registered] = look_up(dispatch, method.name);
  Callable callee;
  {
    const Scoped there(cx.frame, users_frame(dispatch.origin));
    SEXP symbol = r::symbol(method.name);
    const bool is_local = cx.scopes.owner(cx.frame, symbol) != nullptr;
    // Which of the two R prefers depends on where the nearby one is defined.
    if (!is_local && nearby != nullptr && registered != nullptr && nearby != registered)
      refuse(method);
    if (!is_local && nearby == nullptr && !dispatch.owns_table) refuse(method);
    // `lapply()` calls a generic from base, and `do.call()` from the user's frame.
    const AccessPath global{method.name, -1, R_BaseNamespace, symbol, true};
    if (dispatch.origin->in_prelude &&
        (is_local || (registered == nullptr && nearby != cx.inputs.peek(global))))
      refuse(method);
    callee = is_local || nearby != nullptr ? cx.names.resolve(symbol)
                                           : cx.names.callable(registered, method.name);
  }
  if (dispatch.is_forwarded && cx.is_outermost_frame() && !takes_in_order(callee, cx.frame->callee))
    refuse(method);
  dispatch.classes = method.rest;
  if (callee.builtin == nullptr)
    callee.dispatch = std::make_shared<const Dispatch>(std::move(dispatch));
  return cx.calls.call(callee, call, arguments);
}

Value S3Methods::call_next(Dispatch dispatch, SEXP call, std::vector<Argument> arguments) {
  dispatch.is_forwarded = true;
  ClassNames classes = dispatch.classes;
  if (!dispatch.builtin) {
    std::optional<Method> method = first_method(dispatch, classes);
    const std::string fallback = dispatch.generics[0] + ".default";
    if (!method && has_method(dispatch, fallback)) method = Method{fallback, {}};
    if (method) return call_method(std::move(dispatch), *method, call, arguments);
    cx.errors.refuse(quoted(dispatch.generics[0] + "()") + " has no method for this object.");
  }
  const auto known = std::find_if(classes.begin(), classes.end(), is_known_class);
  if (const auto method = first_method(dispatch, {classes.begin(), known})) {
    Method next = *method;
    next.rest.insert(next.rest.end(), known, classes.end());
    return call_method(std::move(dispatch), next, call, arguments);
  }
  classes.erase(classes.begin(), known);
  classes.erase(std::remove_if(classes.begin(), classes.end(), is_known_class), classes.end());
  if (const auto method = first_method(dispatch, classes)) refuse(*method);

  Callable own = *dispatch.builtin;
  if (takes_field(*own.builtin)) {
    arguments.at(1).expression = cx.constants.object_of(cx.lower(arguments.at(1).expression));
    if (arguments[1].expression == nullptr) cx.errors.refuse("The field's name is not known.");
  }
  own.dispatch = std::make_shared<const Dispatch>(std::move(dispatch));
  return cx.calls.call(own, call, arguments);
}

// Whether it has a class, and R's own methods apply to no part of that.
bool S3Methods::has_only_own_classes(const Value& object) {
  const std::optional<ClassNames> classes = class_attribute(cx, object);
  const auto has_rules = [](const std::string& name) {
    static const Names basic = {"numeric", "integer", "list", "matrix", "array"};
    return is_known_class(name) && basic.count(name) == 0;
  };
  return classes && !classes->empty() && !may_be_s4(*classes) &&
         std::none_of(classes->begin(), classes->end(), has_rules);
}

Value S3Methods::call(const Callable& callee, SEXP call, const std::vector<Argument>& arguments,
                      const Code& own_code) {
  const bool is_plain = callee.builtin->has(kNotGeneric);
  const Scoped inside(is_in_default_, callee.is_public ? is_plain : is_in_default_);
  if (is_plain || is_in_default_ || callee.builtin->has(kPrimitive)) return own_code();
  return call_generic(callee, call, arguments, own_code);
}

// An argument is evaluated early only where R's own dispatch evaluates it.
Value S3Methods::call_generic(const Callable& callee, SEXP call,
                              const std::vector<Argument>& arguments, const Code& own_code) {
  const Builtin& builtin = *callee.builtin;
  Dispatch dispatch = begin(generics_of(builtin));
  const bool is_users = callee.is_public && cx.is_whole_function();
  if (is_users && is_generic(builtin, dispatch.generics[0])) dispatch.builtin = callee;
  const bool unwraps =
      dispatch.builtin && sees_only_numbers(builtin) && !is_whole_subscript(builtin, arguments);
  if (!unwraps && !first_method(dispatch, {cx.inferred.classes.begin(), cx.inferred.classes.end()}))
    return own_code();

  std::vector<SEXP> code;
  std::vector<Value> objects;
  for (const std::size_t k : dispatched_on(builtin, arguments)) {
    SEXP given = arguments[k].expression;
    if (given == R_MissingArg || cx.calls.is_left_out(given)) continue;
    code.push_back(given);
    objects.push_back(cx.evaluate(given));
  }
  std::deque<EvaluatedOperand> evaluated;
  // With a `dispatch`, the call comes from `NextMethod()`, which has found no more methods.
  if (const auto method = callee.dispatch ? std::nullopt : choose_method(dispatch, objects)) {
    for (std::size_t k = 0; k < code.size(); ++k) evaluated.emplace_back(cx, code[k], objects[k]);
    cx.types.active_call()->keeps_visibility = true;
    return call_method(std::move(dispatch), *method, call, for_method(cx, builtin, arguments));
  }

  const auto is_own = [&](const Value& object) { return has_only_own_classes(object); };
  const bool has_own = dispatch.builtin && std::any_of(objects.begin(), objects.end(), is_own);
  const Scoped inside(is_in_default_,
                      has_own && (unwraps || builtin.handler != nullptr ||
                                  Rf_isPrimitive(function_of_r(builtin.name).first) != FALSE));
  if (has_own && builtin.has(kAssigns) && code.size() < arguments.size() &&
      (callee.dispatch || is_hidden(arguments.back().expression))) {
    code.push_back(arguments.back().expression);
    objects.push_back(cx.evaluate(code.back()));
  }
  bool is_unwrapped = false;
  for (std::size_t k = 0; k < code.size(); ++k) {
    const bool is_numbers =
        unwraps && is_record(objects[k], RecordKind::Classed) && is_own(objects[k]);
    evaluated.emplace_back(cx, code[k], is_numbers ? objects[k].parts()->elements[0] : objects[k]);
    is_unwrapped = is_unwrapped || is_numbers;
  }
  Value result = own_code();
  if (!is_unwrapped || result.as<Array>() == nullptr || !is_own(result)) return result;
  const Text first{class_attribute(cx, result).value().front()};
  return Record{RecordKind::Classed, {{std::move(result), first}, {"numbers", "class"}}};
}

}  // namespace gk::front
