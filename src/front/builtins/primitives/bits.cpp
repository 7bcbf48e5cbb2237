// The machine's view of a number. No result is NA, whatever its bits.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

Value lower_bits(Lowering& cx, const Call& call) {
  const Scalar x = cx.number(call["x"]);
  const RType type =
      x.type == RType::Double || x.type == RType::Int64 ? RType::Int64 : RType::Integer;
  return known(cx.b, type,
               is_real(x.type) ? cx.b.reinterpret(x.number, machine_type(type))
                               : cx.b.convert(x.number, machine_type(type)));
}

Value lower_from_bits(Lowering& cx, const Call& call) {
  const ir::Value bits = cx.number(call["bits"]).number;
  const RType type = cx.number(call["model"]).type;
  if (!is_real(type)) return known(cx.b, type, cx.b.convert(bits, machine_type(type)));
  const ir::Value sized =
      cx.b.convert(bits, type == RType::Double ? ir::Type::Int64 : ir::Type::Int32);
  return known(cx.b, type, cx.b.reinterpret(sized, machine_type(type)));
}

template <ir::Op kOp>
Value lower_shift(Lowering& cx, const Call& call) {
  const Scalar x = cx.number(call["x"]);
  const ir::Value places = cx.b.convert(cx.number(call["n"]).number, machine_type(x.type));
  return known(cx.b, x.type, cx.b.apply(kOp, {x.number, places}));
}

Value lower_count_bits(Lowering& cx, const Call& call) {
  const ir::Value count = cx.b.apply(ir::Op::CountBits, {cx.number(call["x"]).number});
  return known(cx.b, RType::Integer, cx.b.convert(count, ir::Type::Int32));
}

}  // namespace

Builtins bit_builtins() {
  return {
      {".bits", {"x"}, lower_bits, kPrimitive},
      {".from_bits", {"bits", "model"}, lower_from_bits, kPrimitive},
      {".shift_left", {"x", "n"}, lower_shift<ir::Op::ShiftLeft>, kPrimitive},
      {".shift_right", {"x", "n"}, lower_shift<ir::Op::ShiftRight>, kPrimitive},
      {".count_bits", {"x"}, lower_count_bits, kPrimitive},
  };
}

}  // namespace gk::front
