// Arithmetic and bitwise operators. `^` is in the prelude.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

using ir::Op;

// Both as the type that R computes in, which is at least `least`.
std::pair<Scalar, Scalar> operands(Lowering& cx, const Scalar& x, const Scalar& y, RType least) {
  RType type = common_model(x, y).type;
  if (!is_real(type)) type = std::max(type, least);
  // A constant integer beside a literal, as in `2L * pi`, is as good as a literal.
  const auto is_literal = [&](const Scalar& s) {
    return s.is_literal || (!is_real(s.type) && cx.f.is_constant(s.number));
  };
  std::pair both = {promote(cx.b, x, type), promote(cx.b, y, type)};
  both.first.is_literal = (x.is_literal || y.is_literal) && is_literal(x) && is_literal(y);
  return both;
}

Scalar real_result(Lowering& cx, Op op, const Scalar& x, const Scalar& y) {
  Scalar result = known(cx.b, x.type, cx.b.apply(op, {x.number, y.number}));
  result.is_literal = x.is_literal;
  return result;
}

template <Op kOp>
Value lower_binary(Lowering& cx, const Call& call) {
  const Scalar x = cx.scalar(call["e1"]);
  if (kOp == Op::Mul || call.given("e2") != nullptr) {
    const Scalar y = cx.scalar(call["e2"]);
    if (auto z = if_complex(cx, call, {x, y})) return *z;
    return arithmetic(cx, kOp, cx.number(x), cx.number(y));
  }
  Scalar result = promote(cx.b, x.imaginary ? x : cx.number(x), std::max(x.type, RType::Integer));
  for (ir::Value* part : {&result.number, &result.imaginary}) {
    if (kOp == Op::Sub && *part) *part = cx.b.apply(Op::Neg, {*part});
  }
  result.input = -1;
  return result;
}

template <Op kOp>
Value lower_division(Lowering& cx, const Call& call) {
  const Scalar first = cx.scalar(call["e1"]);
  const Scalar second = cx.scalar(call["e2"]);
  if (auto z = if_complex(cx, call, {first, second})) return *z;
  const auto [x, y] = operands(cx, cx.number(first), cx.number(second),
                               kOp == Op::Div ? RType::Double : RType::Integer);
  if (is_real(x.type)) return real_result(cx, kOp, x, y);
  ir::Builder& b = cx.b;
  const ir::Value by_zero = b.equal(y.number, b.like(y.number, 0));
  return Scalar{x.type, b.apply(kOp, {x.number, y.number}),
                b.or_(b.or_(x.missing, y.missing), by_zero)};
}

// With `widely`, a 64-bit integer such as a ballot keeps its bits.
Scalar bits(Lowering& cx, SEXP expression, bool widely) {
  const Scalar x = cx.number(expression);
  if (x.type == RType::Logical) {
    cx.errors.refuse("Bitwise functions do not take logical values.",
                     "Convert with `as.integer()`.");
  }
  return widely && x.type == RType::Int64 ? x : coerce(cx, x, RType::Integer);
}

// A result that has the bit pattern of NA is NA, as in R.
Scalar from_bits(Lowering& cx, ir::Value pattern, ir::Value missing) {
  Scalar result = from_stored(
      cx.b, cx.f.type(pattern) == ir::Type::Int64 ? RType::Int64 : RType::Integer, pattern);
  result.missing = cx.is_library_kernel() ? cx.f.boolean(false) : cx.b.or_(result.missing, missing);
  return result;
}

template <Op kOp>
Value lower_bitwise(Lowering& cx, const Call& call) {
  constexpr bool kShifts = kOp == Op::ShiftLeft || kOp == Op::ShiftRight;
  const Scalar x = bits(cx, call["a"], !kShifts);
  if (kOp == Op::Not) return from_bits(cx, cx.b.not_(x.number), x.missing);
  const Scalar y = bits(cx, call[kShifts ? "n" : "b"], !kShifts);
  ir::Builder& b = cx.b;
  ir::Value missing = b.or_(x.missing, y.missing);
  if (kShifts) {
    missing = b.or_(missing, b.or_(b.less(y.number, b.like(y.number, 0)),
                                   b.less(b.like(y.number, 31), y.number)));
  }
  const ir::Type type = machine_type(std::max(x.type, y.type));
  return from_bits(cx, b.apply(kOp, {b.convert(x.number, type), b.convert(y.number, type)}),
                   missing);
}

}  // namespace

Scalar arithmetic(Lowering& cx, Op op, const Scalar& x, const Scalar& y) {
  const auto [left, right] = operands(cx, x, y, RType::Integer);
  if (is_real(left.type)) return real_result(cx, op, left, right);
  ir::Builder& b = cx.b;
  const ir::Values numbers = {left.number, right.number};
  const ir::Value missing = b.or_(left.missing, right.missing);
  // In the prelude's array code, 64-bit integers are offsets and lengths, which cannot overflow.
  const bool is_small = left.type == RType::Int64 && cx.frame->in_prelude &&
                        (cx.is_whole_function() || cx.iterations.is_in_parallel_for()) &&
                        cx.f.equals(missing, 0);
  if (is_small || cx.is_library_kernel()) return known(b, left.type, b.apply(op, numbers));
  const ir::Value overflows = b.and_(b.apply(ir::overflow_test(op), numbers), b.not_(missing));
  cx.errors.warn(overflows, "NAs produced by integer overflow");
  return {left.type, b.apply(op, numbers), b.or_(missing, overflows)};
}

Builtins arithmetic_builtins() {
  return {
      {"+",
       {"e1", "e2"},
       lower_binary<Op::Add>,
       kOperator | kKeepsIntegers | kAdds | kKeepsDuration | kChains},
      {"-",
       {"e1", "e2"},
       lower_binary<Op::Sub>,
       kOperator | kKeepsIntegers | kSubtracts | kKeepsDuration | kChains},
      {"*",
       {"e1", "e2"},
       lower_binary<Op::Mul>,
       kOperator | kKeepsIntegers | kMultiplies | kChains},
      {"/", {"e1", "e2"}, lower_division<Op::Div>, kOperator | kDivides | kChains},
      {"%/%", {"e1", "e2"}, lower_division<Op::FloorDiv>, kOperator | kKeepsIntegers},
      {"%%", {"e1", "e2"}, lower_division<Op::FloorMod>, kOperator | kKeepsIntegers},
      {"bitwAnd", {"a", "b"}, lower_bitwise<Op::And>, kElementwise | kTypeOfOneOperand},
      {"bitwOr", {"a", "b"}, lower_bitwise<Op::Or>, kElementwise | kTypeOfOneOperand},
      {"bitwXor", {"a", "b"}, lower_bitwise<Op::Xor>, kElementwise | kTypeOfOneOperand},
      {"bitwNot", {"a"}, lower_bitwise<Op::Not>, kElementwise | kTypeOfOneOperand},
      {"bitwShiftL", {"a", "n"}, lower_bitwise<Op::ShiftLeft>, kElementwise | kTypeOfOneOperand},
      {"bitwShiftR", {"a", "n"}, lower_bitwise<Op::ShiftRight>, kElementwise | kTypeOfOneOperand},
  };
}

}  // namespace gk::front
