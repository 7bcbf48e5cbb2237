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

// What tells these strings from all others. It is empty for constants, which belong to no one place
// in the code.
ir::Values identity_of(const ir::Function& f, const Value& strings) {
  if (const auto* array = strings.as<Array>()) return {array->pointer, array->length};
  ir::Values parts;
  for (const Scalar& string : as_vector(strings).value_or(Vector{}).elements)
    parts.push_back(string.number);
  const auto is_constant = [&](ir::Value part) { return f.is_constant(part); };
  return std::any_of(parts.begin(), parts.end(), is_constant) ? ir::Values{} : parts;
}

Value lower_spelled_from(Lowering& cx, const Call& call) {
  Value strings = cx.lower(call["strings"]);
  if (const ir::Values key = identity_of(cx.f, strings); !key.empty())
    cx.factors.insert_or_assign(key, cx.lower(call["f"]));
  return strings;
}

Value lower_factor_behind(Lowering& cx, const Call& call) {
  const auto found = cx.factors.find(identity_of(cx.f, cx.lower(call["strings"])));
  return found != cx.factors.end() ? found->second : Null{};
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
      {".spelled_from", {"strings", "f"}, lower_spelled_from, kPrimitive},
      {".factor_behind", {"strings"}, lower_factor_behind, kPrimitive},
  };
}

}  // namespace gk::front
