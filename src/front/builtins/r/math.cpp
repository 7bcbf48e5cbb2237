// R's elementary functions. Those that need more than one operation are in the prelude.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

using ir::MathFunction;
using ir::Op;

// The arguments as reals of one type.
std::vector<Scalar> reals(Lowering& cx, std::vector<Scalar> values) {
  for (const Scalar& value : values) cx.number(value);
  const Scalar model = real_model(cx, values);
  for (Scalar& value : values) {
    value = known(cx.b, model.type, promote(cx.b, value, model.type).number);
    value.is_literal = model.is_literal;
  }
  return values;
}

Scalar with_number(Scalar model, ir::Value number) {
  model.number = number;
  model.input = -1;
  return model;
}

// Lowers a function of one number. `compute` emits the code for a real argument.
template <typename Compute>
Value lower_unary(Lowering& cx, const Call& call, Compute compute) {
  const Scalar given = cx.scalar(call["x"]);
  if (auto z = if_complex(cx, call, {given})) return *z;
  const Scalar x = reals(cx, {given})[0];
  return with_number(x, compute(x.number));
}

template <Op kOp>
Value lower_operation(Lowering& cx, const Call& call) {
  return lower_unary(cx, call, [&](auto x) { return cx.b.apply(kOp, {x}); });
}

template <MathFunction kFunction>
Value lower_function(Lowering& cx, const Call& call) {
  return lower_unary(cx, call, [&](auto x) { return cx.b.math(kFunction, {x}); });
}

template <MathFunction kFunction>
Value lower_function_of_two(Lowering& cx, const Call& call) {
  const bool y_first = kFunction == MathFunction::Atan2;
  const std::vector<Scalar> in =
      reals(cx, {cx.scalar(call[y_first ? "y" : "x"]), cx.scalar(call[y_first ? "x" : "y"])});
  return with_number(in[0], cx.b.math(kFunction, {in[0].number, in[1].number}));
}

Value lower_abs(Lowering& cx, const Call& call) {
  const Scalar given = cx.scalar(call["x"]);
  if (auto z = if_complex(cx, call, {given})) return *z;
  const Scalar x = promote(cx.b, cx.number(given), std::max(given.type, RType::Integer));
  return with_number(x, cx.b.apply(Op::Abs, {x.number}));
}

Value lower_sign(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Scalar x = reals(cx, {cx.scalar(call["x"])})[0];
  const ir::Value zero = b.like(x.number, 0);
  const ir::Value otherwise = b.select(b.is_nan(x.number), x.number, zero);
  return with_number(x, b.select(b.less(zero, x.number), b.like(zero, 1),
                                 b.select(b.less(x.number, zero), b.like(zero, -1), otherwise)));
}

Value lower_fma(Lowering& cx, const Call& call) {
  const std::vector<Scalar> in =
      reals(cx, {cx.scalar(call["a"]), cx.scalar(call["b"]), cx.scalar(call["c"])});
  return with_number(in[0], cx.b.apply(Op::Fma, {in[0].number, in[1].number, in[2].number}));
}

Value lower_copy_sign(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const auto part = [&](const char* formal) {
    return promote(b, cx.number(call[formal]), RType::Double).number;
  };
  const ir::Value size = b.apply(Op::Abs, {part("x")});
  const ir::Value bits = b.reinterpret(part("y"), ir::Type::Int64);
  return known(b, RType::Double,
               b.select(b.less(bits, b.like(bits, 0)), b.apply(Op::Neg, {size}), size));
}

Value lower_polynomial(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Scalar x = reals(cx, {cx.scalar(call["x"])})[0];
  const std::vector<Scalar> terms = as_vector(cx.lower(call["coefficients"])).value().elements;
  ir::Value sum = promote(b, terms.back(), x.type).number;
  for (auto term = std::next(terms.rbegin()); term != terms.rend(); ++term) {
    sum = b.apply(Op::Fma, {sum, x.number, promote(b, *term, x.type).number});
  }
  return with_number(x, sum);
}

}  // namespace

Scalar real_model(const Lowering& cx, const std::vector<Scalar>& values) {
  const auto any = [&](auto test) { return std::any_of(values.begin(), values.end(), test); };
  const bool has_double =
      any([](const Scalar& x) { return x.type == RType::Double && !x.is_literal; });
  const bool has_float = any([](const Scalar& x) { return x.type == RType::Float; });
  const bool has_data = any([&](const Scalar& x) {
    return !x.is_literal && (is_real(x.type) || !cx.f.is_constant(x.number));
  });
  Scalar model;
  model.type = has_float && !has_double ? RType::Float : RType::Double;
  model.is_literal = !has_data && cx.options().use_float;
  return model;
}

Builtins math_builtins() {
  return {
      {"abs", {"x"}, lower_abs, kMathFunction | kKeepsIntegers | kKeepsDuration},
      {"sign", {"x"}, lower_sign, kMathFunction | kKeepsDuration},
      {"sqrt", {"x"}, lower_operation<Op::Sqrt>, kMathFunction | kWarnsOfNan | kNanIfNegative},
      {"floor", {"x"}, lower_operation<Op::Floor>, kMathFunction | kKeepsDuration},
      {"ceiling", {"x"}, lower_operation<Op::Ceil>, kMathFunction | kKeepsDuration},
      {"trunc", {"x"}, lower_operation<Op::Trunc>, kMathFunction | kKeepsDuration},
      {"exp", {"x"}, lower_function<MathFunction::Exp>, kMathFunction},
      {"expm1", {"x"}, lower_function<MathFunction::Expm1>, kMathFunction},
      {"log2",
       {"x"},
       lower_function<MathFunction::Log2>,
       kMathFunction | kWarnsOfNan | kNanIfNegative},
      {"log10",
       {"x"},
       lower_function<MathFunction::Log10>,
       kMathFunction | kWarnsOfNan | kNanIfNegative},
      {"log1p", {"x"}, lower_function<MathFunction::Log1p>, kMathFunction | kWarnsOfNan},
      {"sin", {"x"}, lower_function<MathFunction::Sin>, kMathFunction | kWarnsOfNan},
      {"cos", {"x"}, lower_function<MathFunction::Cos>, kMathFunction | kWarnsOfNan},
      {"tan", {"x"}, lower_function<MathFunction::Tan>, kMathFunction | kWarnsOfNan},
      {"asin", {"x"}, lower_function<MathFunction::Asin>, kMathFunction | kWarnsOfNan},
      {"acos", {"x"}, lower_function<MathFunction::Acos>, kMathFunction | kWarnsOfNan},
      {"atan", {"x"}, lower_function<MathFunction::Atan>, kMathFunction},
      {"sinh", {"x"}, lower_function<MathFunction::Sinh>, kMathFunction},
      {"cosh", {"x"}, lower_function<MathFunction::Cosh>, kMathFunction},
      {"tanh", {"x"}, lower_function<MathFunction::Tanh>, kMathFunction},
      {"asinh", {"x"}, lower_function<MathFunction::Asinh>, kMathFunction},
      {"acosh", {"x"}, lower_function<MathFunction::Acosh>, kMathFunction | kWarnsOfNan},
      {"atanh", {"x"}, lower_function<MathFunction::Atanh>, kMathFunction | kWarnsOfNan},
      {"atan2",
       {"y", "x"},
       lower_function_of_two<MathFunction::Atan2>,
       kElementwise | kAttributesOfLongest},
      {".log", {"x"}, lower_function<MathFunction::Log>, kPrimitive},
      {".pow", {"x", "y"}, lower_function_of_two<MathFunction::Pow>, kPrimitive},
      {".hypot", {"x", "y"}, lower_function_of_two<MathFunction::Hypot>, kPrimitive},
      {".round", {"x"}, lower_operation<Op::Round>, kPrimitive},
      {".copysign", {"x", "y"}, lower_copy_sign, kPrimitive},
      {".fma", {"a", "b", "c"}, lower_fma, kPrimitive},
      {".polynomial", {"x", "coefficients"}, lower_polynomial, kPrimitive},
  };
}

}  // namespace gk::front
