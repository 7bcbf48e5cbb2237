#include <algorithm>

#include "front/eval/lowering.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"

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

const Value* field_of(const List* list, const std::string& name) {
  const auto found = list != nullptr ? r::match_name(list->names, name, false) : std::nullopt;
  return found ? &list->elements[*found] : nullptr;
}

// A class is "" if it takes a run to tell.
std::vector<std::string> classes_of(Lowering& cx, const Value& value) {
  const ir::Function& f = cx.f;
  if (const auto* outer = value.as<ExternalList>())
    return r::texts(Rf_getAttrib(outer->object, R_ClassSymbol));
  const List* attributes = nullptr;
  if (const auto* array = value.as<Array>()) attributes = array->flat().attributes.get();
  if (const auto* record = value.as<Record>()) {
    if (record->kind == RecordKind::Classed) return classes_of(cx, record->fields.elements.at(0));
    if (const Value* own = field_of(&record->fields, "attributes")) attributes = own->as<List>();
  }
  const Value* classes = field_of(attributes, "class");
  if (classes == nullptr || classes->as<Null>() != nullptr) return {};
  if (const auto* text = classes->as<Text>()) return {text->text()};
  const std::optional<Vector> vector = as_vector(*classes);
  if (!vector) return {""};
  std::vector<std::string> names;
  for (const Scalar& element : vector->elements) {
    cx.inputs.want_constant(element.number);
    const bool is_known = f.is_constant(element.number);
    names.emplace_back(is_known ? CHAR(chars_at(f[element.number].integer)) : "");
  }
  return names;
}

}  // namespace

void S3Methods::meet_classes(const Value& object) {
  bool is_new = false;
  for (const std::string& name : classes_of(cx, object)) {
    if (!name.empty() && !is_known_class(name)) is_new |= cx.inferred.classes.insert(name).second;
  }
  if (is_new) throw Restart{};
}

// R looks where the user's call is, and then among the methods that packages have registered.
bool S3Methods::has_method(const std::string& name) {
  const Frame* user = cx.frame;
  while (user->in_prelude) user = user->caller;
  while (user->callee.frame != nullptr) user = user->callee.frame;
  SEXP symbol = r::symbol(name);
  const AccessPath nearby =
      cx.environments.source_in(user->callee.closure.environment, symbol, true);
  SEXP found = cx.inputs.peek(nearby);
  if (!cx.frame->in_prelude && sought_methods_.emplace(nearby.environment, symbol).second)
    cx.inputs.guard(nearby, found);
  return found != nullptr || cx.scopes.owner(cx.frame, symbol) != nullptr ||
         r::is_registered_method(symbol);
}

void S3Methods::refuse_methods(const std::vector<std::string>& generics, const Value& object) {
  const std::vector<std::string> own = classes_of(cx, object);
  for (const std::string& name : cx.inferred.classes) {
    const auto may_be = [&](const std::string& other) { return other.empty() || other == name; };
    if (std::none_of(own.begin(), own.end(), may_be)) continue;
    for (const std::string& generic : generics) {
      if (!has_method(generic + '.' + name)) continue;
      cx.errors.refuse("R would call the method " + quoted(generic + '.' + name) +
                           " here, and methods are not supported " + cx.setting() + ".",
                       "Do this beforehand, in R, or pass the object through `unclass()`.");
    }
  }
}

// An argument is evaluated early only where there is a method, as it is in R.
void S3Methods::refuse_methods(const Builtin& builtin, const std::vector<Argument>& arguments,
                               std::deque<EvaluatedOperand>& evaluated) {
  const std::vector<std::string> generics = generics_of(builtin);
  bool is_generic = false;
  for (const std::string& name : cx.inferred.classes) {
    for (const std::string& generic : generics) is_generic |= has_method(generic + '.' + name);
  }
  if (!is_generic) return;
  const bool sees_all = builtin.has(kOpsGroup | kBinds);
  const auto named = std::find_if(arguments.begin(), arguments.end(),
                                  [](const Argument& argument) { return argument.name == "x"; });
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    SEXP code = argument->expression;
    const bool is_seen =
        sees_all || argument == (named != arguments.end() ? named : arguments.begin());
    if (!is_seen || code == R_MissingArg || cx.calls.is_left_out(code)) continue;
    Value object = cx.evaluate(code);
    refuse_methods(generics, object);
    evaluated.emplace_back(cx, code, std::move(object));
  }
}

}  // namespace gk::front
