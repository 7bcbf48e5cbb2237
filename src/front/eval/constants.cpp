#include <algorithm>
#include <climits>
#include <cmath>

#include "front/eval/lowering.h"
#include "front/reads.h"
#include "front/values/flat_arrays.h"
#include "front/values/strings.h"

namespace gk::front {
namespace {

// Each element of a constant is a part of the code.
constexpr R_xlen_t kMaxConstantLength = 256;

AccessPath setting(AccessPath::Step::Kind kind, const std::string& name) {
  return {"option " + name, -1, R_BaseEnv, Rf_install(".Options"), false, {{kind, name}}};
}

SEXP own_function(const char* name) { return r::lookup_here(r::own_namespace(), Rf_install(name)); }

// Null unless the string is a constant that R already has.
SEXP chars_of(const ir::Function& f, ir::Value string) {
  return f.is_constant(string) && is_address(f[string].integer) && f[string].integer != 0
             ? chars_at(f[string].integer)
             : nullptr;
}

// Returns false if the scalar is not a constant that the vector can hold.
bool store_constant(const ir::Function& f, const Scalar& x, SEXP vector, R_xlen_t k) {
  if (x.type == RType::String) {
    SEXP chars = chars_of(f, x.number);
    if (chars != nullptr) SET_STRING_ELT(vector, k, chars);
    return chars != nullptr;
  }
  if (is_real(x.type)) {
    REAL(vector)[k] = f[x.number].real;
    return f.is_constant(x.number);
  }
  INTEGER(vector)[k] = NA_INTEGER;
  if (f.equals(x.missing, 1)) return true;
  const std::optional<double> number = constant_value(f, x);
  if (!number || std::abs(*number) > INT_MAX) return false;
  INTEGER(vector)[k] = static_cast<int>(*number);
  return true;
}

}  // namespace

SEXP Constants::vector_of(const Value& value) {
  const ir::Value length = value.as<Array>() == nullptr ? length_of(cx, value) : ir::Value{};
  if (!length || !f.is_constant(length) || f[length].integer > kMaxConstantLength) return nullptr;
  const RType type = element_type(value).value();
  if (type == RType::Raw || type == RType::Complex) return nullptr;
  const R_xlen_t count = f[length].integer;
  SEXP vector = cx.keep(Rf_allocVector(stand_in_type(type), count));
  SEXP names = cx.keep(Rf_allocVector(STRSXP, count));
  const Vector given = as_vector(value).value_or(Vector{});
  bool has_names = !given.names.empty();
  for (R_xlen_t k = 0; k < count; ++k) {
    const Scalar x =
        given.elements.empty() ? element_at(cx, value, b.like(length, k)) : given.elements[k];
    cx.inputs.want_constant(x.number);
    if (!store_constant(f, x, vector, k)) return nullptr;
    if (!given.names.empty()) SET_STRING_ELT(names, k, interned(given.names[k]));
    if (!x.label || f.equals(x.label, 0)) continue;
    SEXP label = chars_of(f, x.label);
    if (label == nullptr) return nullptr;
    SET_STRING_ELT(names, k, label);
    has_names = true;
  }
  if (has_names) Rf_setAttrib(vector, R_NamesSymbol, names);
  return vector;
}

SEXP Constants::list_of(const List& values) {
  const auto count = static_cast<R_xlen_t>(values.elements.size());
  SEXP list = cx.keep(Rf_allocVector(VECSXP, count));
  SEXP names = cx.keep(Rf_allocVector(STRSXP, count));
  for (R_xlen_t k = 0; k < count; ++k) {
    SEXP element = object_of(values.elements[k]);
    if (element == nullptr) return nullptr;
    SET_VECTOR_ELT(list, k, element);
    SET_STRING_ELT(names, k, interned(values.names[k]));
  }
  const auto is_name = [](const std::string& name) { return !name.empty(); };
  if (std::any_of(values.names.begin(), values.names.end(), is_name))
    Rf_setAttrib(list, R_NamesSymbol, names);
  return list;
}

SEXP Constants::object_of(const Value& value) {
  if (value.tag.code || !value.classes.empty()) return nullptr;
  if (value.as<Null>() != nullptr) return R_NilValue;
  if (const auto* text = value.as<Text>()) return cx.keep(Rf_ScalarString(interned(text->text())));
  if (const auto* list = value.as<List>()) return list_of(*list);
  if (const auto* opaque = value.as<Opaque>()) return opaque->object;
  return element_type(value) ? vector_of(value) : nullptr;
}

std::optional<std::vector<std::string>> Constants::texts_of(const Value& value) const {
  if (value.as<Null>() != nullptr) return std::vector<std::string>{};
  if (const auto* text = value.as<Text>())
    return text->passed() ? std::nullopt : std::optional(std::vector{text->text()});
  std::vector<SEXP> strings;
  if (const auto* opaque = value.as<Opaque>();
      opaque != nullptr && opaque->object != nullptr && TYPEOF(opaque->object) == STRSXP) {
    for (R_xlen_t k = 0; k < Rf_xlength(opaque->object); ++k)
      strings.push_back(STRING_ELT(opaque->object, k));
  }
  for (const Scalar& x : as_vector(value).value_or(Vector{}).elements)
    strings.push_back(x.type == RType::String ? chars_of(f, x.number) : nullptr);
  std::vector<std::string> texts;
  for (SEXP chars : strings) {
    if (chars == nullptr || chars == NA_STRING) return std::nullopt;
    texts.emplace_back(r::utf8(chars));
  }
  return texts.empty() ? std::nullopt : std::optional(texts);
}

std::optional<Value> Constants::value_of(SEXP object) {
  if (TYPEOF(object) == SYMSXP || TYPEOF(object) == LANGSXP) return constant_object(object);
  SEXP names = Rf_getAttrib(object, R_NamesSymbol);
  const std::vector<std::string> labels = r::texts(names);
  if (Rf_xlength(object) > kMaxConstantLength ||
      Rf_length(r::attribute_names(object)) > (names != R_NilValue ? 1 : 0))
    return std::nullopt;
  if (TYPEOF(object) == VECSXP) {
    List list{{}, labels};
    list.names.resize(Rf_xlength(object));
    for (R_xlen_t k = 0; k < Rf_xlength(object); ++k) {
      std::optional<Value> element = value_of(VECTOR_ELT(object, k));
      if (!element) return std::nullopt;
      list.elements.push_back(std::move(*element));
    }
    return list;
  }
  const bool is_text = TYPEOF(object) == STRSXP && Rf_length(object) == 1 && labels.empty() &&
                       STRING_ELT(object, 0) != NA_STRING;
  if (TYPEOF(object) != STRSXP || is_text) return cx.inputs.import({"a constant"}, object, true);
  if (!cx.is_whole_function()) return constant_object(object);
  const Value strings = literal_strings(b, object);
  if (labels.empty()) return strings;
  Vector named = as_vector(strings).value();
  for (std::size_t k = 0; k < labels.size(); ++k)
    named.elements[k].label =
        string_constant(b, STRING_ELT(names, k) == NA_STRING ? NA_STRING : interned(labels[k]))
            .number;
  return labels.size() == 1 ? Value(named.elements[0]) : named;
}

// Any function on strings may spell a number that it is given instead.
void Constants::guard_settings(const Builtin& function, SEXP arguments) {
  using Kind = AccessPath::Step::Kind;
  SEXP first = Rf_length(arguments) > 0 ? VECTOR_ELT(arguments, 0) : R_NilValue;
  const bool reads = function.has(kReadsSettings) || (Rf_isNumeric(first) && Rf_length(first) > 0);
  if (!reads || std::exchange(has_guarded_settings_, true)) return;
  for (const AccessPath& source : {setting(Kind::Option, "digits"), setting(Kind::Option, "scipen"),
                                   setting(Kind::Option, "OutDec"), setting(Kind::Locale, "")})
    cx.inputs.guard(source, cx.inputs.peek(source));
}

std::variant<SEXP, std::string> Constants::call_in_r(const std::string& function, SEXP arguments) {
  SEXP code = cx.keep(Rf_lang3(own_function("call_pure"),
                               r::lookup_here(R_BaseEnv, r::symbol(function)), arguments));
  SEXP outcome = cx.keep(r::evaluate(code, R_BaseEnv));
  if (TYPEOF(outcome) == STRSXP) return r::text(outcome);
  return VECTOR_ELT(outcome, 0);
}

std::optional<Value> Constants::call(const Builtin& function, const List& arguments) {
  SEXP objects = list_of(arguments);
  if (objects == nullptr) return std::nullopt;
  guard_settings(function, objects);
  const auto outcome = call_in_r(function.name, objects);
  if (const auto* message = std::get_if<std::string>(&outcome))
    cx.errors.refuse(quoted(function.name + "()") + " stops or warns here: " + *message);
  return value_of(std::get<SEXP>(outcome));
}

std::optional<Value> Constants::call_on_input(const Builtin& function, List arguments) {
  const auto is_passed = [](const Value& value) {
    return value.as<Text>() != nullptr && value.as<Text>()->passed();
  };
  std::vector<Value>& values = arguments.elements;
  // The result might have had those attributes.
  if (cx.inputs.has_bare_string) return std::nullopt;
  const auto passed = std::find_if(values.begin(), values.end(), is_passed);
  if (passed == values.end()) return call(function, arguments);
  const Value string = std::exchange(*passed, Null{});
  SEXP others = list_of(arguments);
  if (others == nullptr) return std::nullopt;
  guard_settings(function, others);

  AccessPath source = cx.inputs.source_of(*string.as<Text>());
  SEXP position = cx.keep(Rf_ScalarInteger(static_cast<int>(passed - values.begin()) + 1));
  SEXP maker =
      cx.keep(Rf_lang4(own_function("pure_step"),
                       r::lookup_here(R_BaseEnv, r::symbol(function.name)), others, position));
  // Inputs are told apart by their names.
  SEXP spelling = std::get<SEXP>(call_in_r("deparse1", list_of({{constant_object(others)}, {""}})));
  source.name += '(' + function.name + ' ' + r::text(spelling) + ')';
  SEXP step = cx.keep(r::evaluate(maker, R_BaseEnv));
  ReadLog::add_recipe(step, {maker, R_BaseEnv});
  source.steps.push_back({AccessPath::Step::Kind::Call, "", 0, step});
  SEXP result = cx.keep(cx.inputs.peek(source));
  if (result != R_NilValue) return cx.inputs.import(source, result, false);
  *passed = string;
  return call(function, arguments);
}

Value Constants::option(const std::string& name) {
  const AccessPath source = setting(AccessPath::Step::Kind::Option, name);
  return cx.inputs.import(source, cx.keep(cx.inputs.peek(source)), false);
}

}  // namespace gk::front
