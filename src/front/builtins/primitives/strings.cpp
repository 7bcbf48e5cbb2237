// How the prelude makes and reads strings. See front/values/strings.h for their forms.
#include "front/values/strings.h"
#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"
#include "front/values/flat_arrays.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

// A string whose text is known, as text; otherwise NULL.
Value lower_as_text(Lowering& cx, const Call& call) {
  Value x = cx.lower(call["x"]);
  const auto* string = x.as<Scalar>();
  if (string == nullptr) return x.as<Text>() != nullptr ? x : Null{};
  cx.inputs.want_constant(string->number);
  const std::int64_t code = cx.f[string->number].integer;
  if (string->type != RType::String || !cx.f.is_constant(string->number) || !is_address(code))
    return Null{};
  return Text{r::utf8(chars_at(code))};
}

Value lower_percentage(Lowering& cx, const Call& call) {
  return to_percentage(cx.b, promote(cx.b, cx.number(call["p"]), RType::Double).number);
}

Value lower_prefixed(Lowering& cx, const Call& call) {
  const std::string prefix = lower_to<Text>(cx, call["prefix"]).text();
  return with_prefix(cx, prefix, cx.element(as_data(cx, cx.lower(call["label"]))));
}

// Strings as numbers that are equal where they are, in an order of no meaning.
Value lower_string_key(Lowering& cx, const Call& call) {
  const ir::Value code = cx.element(as_data(cx, cx.lower(call["x"]))).number;
  return known(cx.b, RType::Int64, code);
}

// A number that differs between strings that are made in different ways, and so may be equal
// although their keys are not.
Value lower_string_form(Lowering& cx, const Call& call) {
  const ir::Value code = cx.element(as_data(cx, cx.lower(call["x"]))).number;
  const std::int64_t mask = -(std::int64_t{1} << kPrefixShift) + (1 << kFormBits) - 1;
  return known(cx.b, RType::Int64, cx.b.and_(code, cx.b.like(code, mask)));
}

// Its prefix is the format for the two ends, which `packed` holds as `cut()` put them.
Value lower_interval(Lowering& cx, const Call& call) {
  return tagged(cx.b, offset_argument(cx, call["packed"]), StringForm::Interval);
}

// The number that a string was made from.
Value lower_string_value(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Scalar string = cx.element(as_data(cx, cx.lower(call["x"])));
  const ir::Value code = string.number;
  const auto has_form = [&](std::int64_t mask, StringForm form) {
    return b.equal(b.and_(code, b.like(code, mask)), b.like(code, static_cast<int>(form)));
  };
  const ir::Value is_double = has_form(1, StringForm::Double);
  const ir::Value is_integer =
      has_form(-(std::int64_t{1} << kPrefixShift) + (1 << kFormBits) - 1, StringForm::Integer);
  const ir::Value is_absent = is_na(b, string);
  const ir::Value is_kept = b.and_(is_double, b.not_(is_lost_double(b, code)));
  cx.errors.check(b.or_(is_absent, b.or_(is_kept, is_integer)),
                  {"These strings cannot be turned into numbers here."}, {},
                  "Convert them beforehand. For a factor `f`, use `as.numeric(levels(f))[f]`.");
  constexpr int kSpare = 64 - kPrefixShift;
  const ir::Value whole =
      b.apply(Op::FloorDiv, {b.apply(Op::ShiftLeft, {code, b.like(code, kSpare)}),
                             b.like(code, 1 << (kSpare + kFormBits))});
  const ir::Value number =
      b.select(is_double, double_of_string(b, code), b.convert(whole, Type::Double));
  return select(b, is_absent, na(b, RType::Double), known(b, RType::Double, number));
}

// The R value of a constant that is not NA; otherwise null.
SEXP constant_object(Lowering& cx, const Scalar& x) {
  cx.inputs.want_constant(x.number);
  if (!cx.f.is_constant(x.number)) return nullptr;
  if (x.type == RType::String) {
    const std::int64_t code = cx.f[x.number].integer;
    return is_address(code) ? Rf_ScalarString(chars_at(code)) : nullptr;
  }
  const std::optional<double> value = x.imaginary ? std::nullopt : constant_value(cx.f, x);
  if (!value || x.type == RType::Raw) return nullptr;
  if (x.type == RType::Logical) return Rf_ScalarLogical(static_cast<int>(*value));
  return is_real(x.type) || std::abs(*value) > INT_MAX ? Rf_ScalarReal(*value)
                                                       : Rf_ScalarInteger(static_cast<int>(*value));
}

// The code `c(...)` of a short vector of constants; otherwise null.
SEXP constant_code(Lowering& cx, const Value& value) {
  constexpr std::int64_t kMaxLength = 100;
  if (value.as<Null>() != nullptr) return R_NilValue;
  const ir::Value length = value.as<Array>() == nullptr ? length_of(cx, value) : ir::Value{};
  if (!length || !cx.f.is_constant(length) ||
      (value.as<Sequence>() != nullptr && cx.f[length].integer > kMaxLength))
    return nullptr;
  SEXP elements = R_NilValue;
  for (std::int64_t k = cx.f[length].integer; k-- > 0;) {
    SEXP element = constant_object(cx, element_at(cx, value, cx.b.like(length, k)));
    if (element == nullptr) return nullptr;
    elements = cx.keep(Rf_cons(element, elements));
  }
  return cx.keep(Rf_lcons(Rf_install("c"), elements));
}

// The strings that one of R's base functions gives, if all its arguments are constants; or NULL.
Value lower_folded(Lowering& cx, const Call& call) {
  SEXP function = r::symbol(lower_to<Text>(cx, call["what"]).text());
  const List arguments = lower_to<List>(cx, call["args"]);
  SEXP cells = R_NilValue;
  for (std::size_t k = arguments.elements.size(); k-- > 0;) {
    SEXP code = constant_code(cx, as_data(cx, arguments.elements[k]));
    if (code == nullptr) return Null{};
    cells = cx.keep(Rf_cons(code, cells));
    if (!arguments.names[k].empty()) SET_TAG(cells, r::symbol(arguments.names[k]));
  }
  SEXP strings = r::evaluate_or_null(cx.keep(Rf_lcons(function, cells)));
  if (strings == nullptr || TYPEOF(cx.keep(strings)) != STRSXP) return Null{};
  if (Rf_length(strings) == 1 && STRING_ELT(strings, 0) != NA_STRING) return Text{r::text(strings)};
  return literal_strings(cx.b, strings);
}

}  // namespace

Scalar with_prefix(Lowering& cx, const std::string& prefix, const Scalar& label) {
  ir::Builder& b = cx.b;
  if (prefix.empty()) return known(b, RType::String, label.number);
  std::vector<std::string>& prefixes = cx.program.prefixes;
  const auto number = std::find(prefixes.begin(), prefixes.end(), prefix) - prefixes.begin();
  if (number == static_cast<std::ptrdiff_t>(prefixes.size())) prefixes.push_back(prefix);
  const ir::Value code = label.number;
  const ir::Value taken = b.and_(code, b.like(code, -(std::int64_t{1} << kPrefixShift) + 1));
  cx.errors.check(b.equal(taken, b.like(code, 0)),
                  {"Names cannot be joined to `" + prefix + "` here."}, {},
                  "Drop the inner names with `unname()`.");
  return known(b, RType::String, b.or_(code, b.like(code, (number + 1) << kPrefixShift)));
}

Builtins string_builtins() {
  return {
      {".as_text", {"x"}, lower_as_text, kPrimitive},
      {".percentage", {"p"}, lower_percentage, kPrimitive},
      {".prefixed", {"prefix", "label"}, lower_prefixed, kPrimitive},
      {".string_key", {"x"}, lower_string_key, kPrimitive},
      {".string_form", {"x"}, lower_string_form, kPrimitive},
      {".interval", {"packed"}, lower_interval, kPrimitive},
      {".string_value", {"x"}, lower_string_value, kPrimitive},
      {".folded", {"what", "args"}, lower_folded, kPrimitive},
  };
}

}  // namespace gk::front
