// The machine's view of a number. No result is NA, whatever its bits.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

bool has_64_bits(RType type) { return type == RType::Double || type == RType::Int64; }

Value lower_bits(Lowering& cx, const Call& call) {
  const Scalar x = cx.number(call["x"]);
  const RType type = has_64_bits(x.type) ? RType::Int64 : RType::Integer;
  return known(cx.b, type,
               is_real(x.type) ? cx.b.reinterpret(x.number, machine_type(type))
                               : cx.b.convert(x.number, machine_type(type)));
}

// A conversion is unspecified unless the number fits, so the low half is first sign-extended.
ir::Value resized(ir::Builder& b, ir::Value bits, ir::Type type) {
  if (b.function().type(bits) != ir::Type::Int64 || type == ir::Type::Int64)
    return b.convert(bits, type);
  const ir::Value sign = b.like(bits, std::int64_t{1} << 31);
  const ir::Value low = b.and_(bits, b.like(bits, 0xffffffff));
  return b.convert(b.sub(b.apply(ir::Op::Xor, {low, sign}), sign), type);
}

Value lower_from_bits(Lowering& cx, const Call& call) {
  const ir::Value bits = cx.number(call["bits"]).number;
  const RType type = cx.number(call["model"]).type;
  const ir::Value sized =
      resized(cx.b, bits, has_64_bits(type) ? ir::Type::Int64 : ir::Type::Int32);
  return known(cx.b, type, is_real(type) ? cx.b.reinterpret(sized, machine_type(type)) : sized);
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

// Knuth's multiplicative hash, after a fold that lets a double's high bits count.
Value lower_hash(Lowering& cx, const Call& call) {
  constexpr auto kGoldenRatio = static_cast<std::int64_t>(0x9e3779b97f4a7c15U);
  ir::Builder& b = cx.b;
  const ir::Value bits = b.convert(cx.number(call["bits"]).number, ir::Type::Int64);
  const auto top = [&](ir::Value x, int count) {
    return b.apply(ir::Op::ShiftRight, {x, b.like(x, 64 - count)});
  };
  const ir::Value folded = b.apply(ir::Op::Xor, {bits, top(bits, 32)});
  return known(b, RType::Int64,
               top(b.apply(ir::Op::Mul, {folded, b.like(bits, kGoldenRatio)}), 31));
}

}  // namespace

Builtins bit_builtins() {
  return {
      {".bits", {"x"}, lower_bits, kPrimitive},
      {".from_bits", {"bits", "model"}, lower_from_bits, kPrimitive},
      {".shift_left", {"x", "n"}, lower_shift<ir::Op::ShiftLeft>, kPrimitive},
      {".shift_right", {"x", "n"}, lower_shift<ir::Op::ShiftRight>, kPrimitive},
      {".count_bits", {"x"}, lower_count_bits, kPrimitive},
      {".hash", {"bits"}, lower_hash, kPrimitive},
  };
}

}  // namespace gk::front
