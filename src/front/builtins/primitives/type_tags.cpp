// How the prelude reads and makes values whose type depends on the data (front/values/type_tags.h).
#include "front/values/type_tags.h"

#include "front/builtins/broadcast.h"
#include "front/builtins/families.h"

namespace gk::front {
namespace {

// From here on, the current function tags what it joins, and takes its operands with their tags.
Value lower_keep_types(Lowering& cx, const Call& /*call*/) {
  cx.frame->keeps_types = true;
  return Null{};
}

Value lower_as_held(Lowering& cx, const Call& call) { return cx.lower_as_held(call["x"]); }

Value lower_is_tagged(Lowering& cx, const Call& call) {
  return known(cx.b, RType::Logical,
               cx.f.boolean(static_cast<bool>(cx.evaluate(call["x"]).tag.code)));
}

// A wider type has a greater code.
Value lower_type_code(Lowering& cx, const Call& call) {
  return known(cx.b, RType::Integer, type_code(cx.f, cx.evaluate(call["x"])));
}

// `x`, with the type that has this code. It is one that could have been widened to that of `x`.
Value lower_tagged(Lowering& cx, const Call& call) {
  const Value x = cx.lower_as_held(call["x"]);
  const std::optional<RType> held = held_type(x);
  if (!held || held == RType::Raw) return x;
  TypeTag tag{cx.number(call["code"]).number, TypeSet(*held)};
  tag.types.add(RType::Logical);
  for (const RType type : {RType::Integer, RType::Int64, RType::Double}) {
    if (type < *held && held != RType::String) tag.types.add(type);
  }
  return with_tag(cx.f, x, tag);
}

Value lower_or_empty_list(Lowering& cx, const Call& call) {
  const Value x = cx.evaluate(call["x"]);
  const ir::Value code = type_code(cx.f, x);
  TypeTag tag{cx.b.select(cx.condition(call["is_list"]),
                          cx.b.like(code, static_cast<int>(kEmptyList)), code),
              possible_types(x)};
  tag.types.add(kEmptyList);
  return with_tag(cx.f, x, tag);
}

Value lower_by_type(Lowering& cx, const Call& call) {
  return cx.types.by_type(call.code(), [&] { return cx.evaluate(call["code"]); });
}

}  // namespace

Builtins type_tag_builtins() {
  return {
      {".keep_types", {}, lower_keep_types, kPrimitive},
      {".as_held", {"x"}, lower_as_held, kPrimitive},
      {".is_tagged", {"x"}, lower_is_tagged, kPrimitive},
      {".type_code", {"x"}, lower_type_code, kPrimitive},
      {".tagged", {"x", "code"}, lower_tagged, kPrimitive},
      {".or_empty_list", {"x", "is_list"}, lower_or_empty_list, kPrimitive},
      {".by_type", {"code"}, lower_by_type, kPrimitive},
  };
}

}  // namespace gk::front
