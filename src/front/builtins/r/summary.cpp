// Functions that combine any number of scalars and short vectors.
#include <limits>

#include "front/builtins/families.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

using ir::Op;

std::vector<Scalar> numbers(Lowering& cx, const Call& call, bool takes_vectors) {
  std::vector<Scalar> values;
  for (const Argument& argument : call.dots()) {
    const Value value = cx.lower(argument.expression);
    for (const Scalar& x : takes_vectors ? elements_of(cx, value, argument.expression)
                                         : std::vector{cx.scalar(value, argument.expression)}) {
      values.push_back(cx.number(x));
    }
  }
  if (values.empty()) cx.errors.refuse(quoted(call.callee() + "()") + " needs at least one value.");
  return values;
}

// Gives `x` if `skips` holds, which it may only if `y` is NA or NaN.
Scalar extreme_unless(ir::Builder& b, Op op, const Scalar& x, const Scalar& y, ir::Value skips) {
  Scalar result = x;
  result.number = b.apply(op, {x.number, y.number});
  result.missing = b.or_(x.missing, y.missing);
  if (!is_real(x.type)) return select(b, skips, x, result);
  // The machine's operation has already skipped a NaN.
  result.number = b.select(b.and_(b.is_nan(y.number), b.not_(skips)), y.number, result.number);
  return result;
}

template <Op kOp, bool kParallel>
Value lower_extreme(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  std::vector<Scalar> values = numbers(cx, call, !kParallel);
  if (kParallel && values.size() == 1) return values[0];
  const ir::Value removes = flag(cx, call.given("na.rm"));
  Scalar model = values[0];
  for (const Scalar& value : values) model = common_model(model, value);
  // With nothing left R's answer is an infinity, which an integer cannot hold.
  const bool may_be_empty = !kParallel && !cx.f.equals(removes, 0) &&
                            std::none_of(values.begin(), values.end(), [&](const Scalar& x) {
                              return cx.f.equals(is_na(b, x), 0);
                            });
  const RType type =
      std::max(model.type, may_be_empty && !is_real(model.type) ? RType::Double : RType::Integer);
  ir::Value is_empty = b.and_(removes, cx.f.boolean(may_be_empty));
  if (may_be_empty) {
    for (const Scalar& value : values) is_empty = b.and_(is_empty, is_na(b, value));
    if (!cx.frame->in_prelude) {
      cx.errors.warn(is_empty, kOp == Op::Min ? "no non-missing arguments to min; returning Inf"
                                              : "no non-missing arguments to max; returning -Inf");
    }
    const double infinity = std::numeric_limits<double>::infinity();
    values.push_back(
        known(b, type, cx.f.real(machine_type(type), kOp == Op::Min ? infinity : -infinity)));
  }
  Scalar best = promote(b, values[0], type);
  for (std::size_t k = 1; k < values.size(); ++k) {
    const Scalar next = promote(b, values[k], type);
    ir::Value skips = b.and_(removes, is_na(b, next));
    if (!kParallel && is_real(type) && !cx.frame->in_prelude) {  // NA wins over NaN.
      const ir::Value is_true_na = b.and_(is_na(b, best), b.not_(is_nan(b, best)));
      skips = b.or_(skips, b.and_(is_na(b, next), is_true_na));
    }
    const Scalar without_next = extreme_unless(b, kOp, best, next, skips);
    best = select(b, b.and_(removes, is_na(b, best)), next, without_next);
  }
  best.is_literal = model.is_literal;
  best.input = -1;
  if (!may_be_empty || is_real(model.type) || cx.frame->in_prelude) return best;
  const RType integral = std::max(model.type, RType::Integer);
  TypeSet types(integral);
  types.add(RType::Double);
  const ir::Value wide = type_code(cx.f, best);
  return with_tag(cx.f, best,
                  {b.select(is_empty, wide, b.like(wide, static_cast<int>(integral))), types});
}

template <Op kOp>
Value lower_all_or_any(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const std::vector<Scalar> values = numbers(cx, call, true);
  const ir::Value removes = flag(cx, call.given("na.rm"));
  const Scalar neutral = known(b, RType::Logical, cx.f.boolean(kOp == Op::And));
  Scalar result = neutral;
  for (const Scalar& value : values) {
    const Scalar x = to_logical(b, value);
    result = connect(b, kOp, result, select(b, b.and_(removes, x.missing), neutral, x));
  }
  return result;
}

}  // namespace

// If 0 and -0 tie, the first is kept.
Scalar extreme(ir::Builder& b, Op op, const Scalar& x, const Scalar& y) {
  return extreme_unless(b, op, x, y, b.function().boolean(false));
}

namespace {

Value dispatch_extreme(Lowering& cx, const Callable& callee, SEXP call,
                       const Arguments& arguments) {
  EvaluatedCall evaluated(cx, callee, call, arguments);
  evaluated.evaluate_all();
  const Code code = [&] { return evaluated.call_overload(evaluated.has_short_operands(false)); };
  const Promotion promotion(evaluated.values, RType::Integer);
  if (EvaluatedCall::can_promote(promotion, evaluated.values) && promotion.is_certain())
    return evaluated.promoted(promotion, evaluated.values, code);
  evaluated.resolve_types();
  return code();
}

Value dispatch_all_or_any(Lowering& cx, const Callable& callee, SEXP call,
                          const Arguments& arguments) {
  EvaluatedCall evaluated(cx, callee, call, arguments);
  evaluated.evaluate_all();
  evaluated.resolve_types();
  if (!cx.frame->in_prelude && !arguments.empty() &&
      element_type(evaluated.values[0]) == RType::Double) {
    const ir::Value length = length_of(cx, evaluated.values[0]);
    cx.errors.warn(cx.b.less(cx.b.like(length, 0), length),
                   "coercing argument of type 'double' to logical");
  }
  return evaluated.call_overload(evaluated.has_short_operands(false));
}

}  // namespace

Builtins summary_builtins() {
  const std::vector<std::string> formals = {"...", "na.rm"};
  return {
      {"min", formals, lower_extreme<Op::Min, false>, kSummaryGroup | kCommonClass,
       dispatch_extreme},
      {"max", formals, lower_extreme<Op::Max, false>, kSummaryGroup | kCommonClass,
       dispatch_extreme},
      {"pmin",
       formals,
       lower_extreme<Op::Min, true>,
       kElementwise | kAttributesOfFirst | kKeepsIntegers | kCommonClass,
       nullptr,
       {"na.rm"}},
      {"pmax",
       formals,
       lower_extreme<Op::Max, true>,
       kElementwise | kAttributesOfFirst | kKeepsIntegers | kCommonClass,
       nullptr,
       {"na.rm"}},
      {"all", formals, lower_all_or_any<Op::And>, kReadsEmptyList | kSummaryGroup,
       dispatch_all_or_any},
      {"any", formals, lower_all_or_any<Op::Or>, kReadsEmptyList | kSummaryGroup,
       dispatch_all_or_any},
  };
}

}  // namespace gk::front
