// `:`, `seq()` and their kin. No elements are stored.
#include <cfloat>
#include <cmath>

#include "front/builtins/families.h"
#include "front/values/type_tags.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

constexpr std::int64_t kTooLong = std::int64_t{1} << 52;

// The narrowest type that is sure to hold `x`. A constant double that is integral gets an integer
// type.
RType integral_type(const Lowering& cx, const Scalar& x) {
  const auto number = constant_value(cx.f, x);
  if (number && *number == std::floor(*number) && std::abs(*number) < 0x1p52) {
    return std::abs(*number) < 0x1p31 ? RType::Integer : RType::Int64;
  }
  return is_real(x.type) ? RType::Double : std::max(x.type, RType::Integer);
}

Scalar present(Lowering& cx, SEXP expression, const std::string& what) {
  Scalar x = cx.number(expression);
  cx.errors.check(cx.b.not_(is_na(cx.b, x)), {what + " is NA or NaN."});
  x.missing = cx.f.boolean(false);
  return x;
}

Scalar one(Lowering& cx) { return known(cx.b, RType::Integer, cx.f.integer(Type::Int32, 1)); }

// `first` and `step` may be of any type that converts exactly.
Sequence progression(Lowering& cx, RType type, ir::Value length, ir::Value first, ir::Value step) {
  const Type held = is_real(type) ? Type::Double : Type::Int64;
  Sequence sequence;
  sequence.type = type;
  sequence.in_doubles = is_real(type);
  sequence.length = cx.b.convert(length, Type::Int64);
  sequence.first = cx.b.convert(first, held);
  sequence.step = cx.b.convert(step, held);
  return sequence;
}

// `to - from`, in 64-bit integers if both are integral and otherwise in doubles.
ir::Value distance(Lowering& cx, const Scalar& from, const Scalar& to) {
  ir::Builder& b = cx.b;
  const bool is_integral = !is_real(integral_type(cx, from)) && !is_real(integral_type(cx, to));
  const Type type = is_integral ? Type::Int64 : Type::Double;
  const ir::Values ends = {b.convert(to.number, type), b.convert(from.number, type)};
  const ir::Value span = b.apply(Op::Sub, ends);
  ir::Value is_short = b.less(b.apply(Op::Abs, {span}), b.like(span, kTooLong));
  if (is_integral) is_short = b.and_(is_short, b.not_(b.apply(Op::SubOverflows, ends)));
  cx.errors.check(
      is_short,
      {"The sequence from ", detail(0, from.type), " to ", detail(1, to.type), " is too long."},
      {from, to});
  return span;
}

// `x` as a 64-bit integer, if it is known to be integral or a whole function speculates so.
std::optional<Scalar> as_integral(Lowering& cx, const Scalar& x) {
  ir::Builder& b = cx.b;
  if (x.type == RType::Float || x.type > RType::Double || x.type == RType::Raw) return std::nullopt;
  const ir::Value size = b.apply(Op::Abs, {promote(b, x, std::max(x.type, RType::Int64)).number});
  ir::Value holds = b.and_(b.not_(x.missing), b.less(size, b.like(size, kTooLong / 4)));
  if (is_real(x.type)) holds = b.and_(holds, b.equal(b.apply(Op::Trunc, {x.number}), x.number));
  if (!cx.f.equals(holds, 1) &&
      (!cx.is_whole_function() || !cx.speculation.speculate(holds, "the number is integral")))
    return std::nullopt;
  return known(b, RType::Int64, b.convert(x.number, Type::Int64));
}

Value range(Lowering& cx, Scalar from, const Scalar& to) {
  ir::Builder& b = cx.b;
  if (is_real(integral_type(cx, from))) from = as_integral(cx, from).value_or(from);
  const ir::Value span = distance(cx, from, to);
  // A range usually runs upwards, but downwards if it ends at a small constant, as `n:1` does.
  const int usual = constant_value(cx.f, to).value_or(3) <= 2 ? -1 : 1;
  const ir::Value zero = b.like(span, 0);
  ir::Value is_contrary = usual > 0 ? b.less(span, zero) : b.less(zero, span);
  ir::Value length = b.apply(Op::Abs, {span});
  if (cx.is_whole_function() &&
      cx.speculation.speculate(b.not_(is_contrary), "the range runs the usual way")) {
    is_contrary = cx.f.boolean(false);
    length = usual > 0 ? span : b.apply(Op::Neg, {span});
  }
  length = b.add(length, b.like(span, 1));
  if (is_real(cx.f.type(span)))
    length = b.apply(Op::Floor, {b.add(length, cx.f.real(Type::Double, FLT_EPSILON))});
  const ir::Value step = b.select(is_contrary, b.like(span, -usual), b.like(span, usual));
  const RType start = integral_type(cx, from);
  const RType type =
      is_real(start) ? start : std::max(start, std::min(integral_type(cx, to), RType::Int64));
  const Sequence sequence = progression(cx, type, length, from.number, step);
  if (type != RType::Double) return sequence;
  // R gives integers if the range starts at one.
  const ir::Value is_integral = b.and_(
      b.equal(b.apply(Op::Trunc, {sequence.first}), sequence.first),
      b.less(b.apply(Op::Abs, {sequence.first}), b.like(sequence.first, std::int64_t{1} << 31)));
  TypeTag tag{b.select(is_integral, cx.f.integer(Type::Int32, static_cast<int>(RType::Int64)),
                       cx.f.integer(Type::Int32, static_cast<int>(type))),
              TypeSet(type)};
  tag.types.add(RType::Int64);
  return with_tag(cx.f, sequence, tag);
}

Sequence count_to(Lowering& cx, RType type, ir::Value length) {
  return progression(cx, type, length, one(cx).number, one(cx).number);
}

Sequence along(Lowering& cx, const Value& x) {
  const ir::Value length = any_length(cx, x);
  if (!length) cx.errors.refuse("Cannot count along " + describe(x) + ".");
  return count_to(cx, integral_type(cx, known(cx.b, RType::Int64, length)), length);
}

Scalar count(Lowering& cx, SEXP expression) {
  ir::Builder& b = cx.b;
  const Scalar given = present(cx, expression, "A length");
  const Scalar n = promote(b, given, is_real(given.type) ? RType::Double : RType::Int64);
  cx.errors.check(b.and_(b.less_equal(b.like(n.number, 0), n.number),
                         b.less(n.number, b.like(n.number, kTooLong))),
                  {"A length must be a non-negative number, not ", detail(0, n.type), "."}, {n});
  return given;
}

Sequence stepping(Lowering& cx, const Scalar& from, const Scalar& to, const Scalar& by) {
  ir::Builder& b = cx.b;
  const ir::Value span = b.convert(distance(cx, from, to), Type::Double);
  const ir::Value zero = b.like(span, 0);
  const ir::Value first = b.convert(from.number, Type::Double);
  const ir::Value end = b.convert(to.number, Type::Double);
  const ir::Value step = b.convert(by.number, Type::Double);
  const ir::Value steps = b.select(b.equal(span, zero), zero, b.apply(Op::Div, {span, step}));
  const auto demand = [&](ir::Value holds, const char* fault) {
    cx.errors.check(holds,
                    {fault, " in the sequence from ", detail(0, from.type), " to ",
                     detail(1, to.type), " by ", detail(2, by.type), "."},
                    {from, to, by});
  };
  demand(b.less_equal(b.apply(Op::Abs, {steps}), b.like(span, std::numeric_limits<int>::max())),
         "`by` is much too small");
  demand(b.less_equal(zero, steps), "There is a wrong sign in `by`");
  const RType type = std::max({from.type, to.type, by.type, RType::Integer});
  ir::Value step_count =
      b.apply(Op::Floor, {is_real(type) ? b.add(steps, cx.f.real(Type::Double, 1e-10)) : steps});
  const bool is_exact =
      !is_real(std::max({integral_type(cx, from), integral_type(cx, to), integral_type(cx, by)}));
  if (!is_exact) {  // R takes ends that differ only by rounding as one.
    const ir::Value size = b.apply(Op::Max, {b.apply(Op::Abs, {first}), b.apply(Op::Abs, {end})});
    const ir::Value gap = b.apply(Op::Div, {b.apply(Op::Abs, {span}), size});
    step_count =
        b.select(b.less(gap, cx.f.real(Type::Double, 100 * DBL_EPSILON)), zero, step_count);
  }
  Sequence sequence = progression(cx, is_real(type) ? RType::Double : type,
                                  b.add(step_count, b.like(span, 1)), from.number, by.number);
  if (is_exact) {  // Subscripts are then known to be integral.
    const RType shown = sequence.type;
    sequence = progression(cx, RType::Int64, sequence.length, from.number, by.number);
    sequence.type = shown;
  } else {
    const ir::Value last =
        b.select(b.equal(step_count, zero), first, b.add(first, b.mul(step_count, step)));
    sequence.last =
        b.select(b.less(zero, step), b.apply(Op::Min, {last, end}), b.apply(Op::Max, {last, end}));
  }
  return sequence;
}

Sequence of_length(Lowering& cx, const std::optional<Scalar>& from, const std::optional<Scalar>& to,
                   const std::optional<Scalar>& by, const Scalar& wanted) {
  ir::Builder& b = cx.b;
  if (from && to && by) cx.errors.refuse("`seq()` has too many arguments.");
  const ir::Value length = b.apply(Op::Ceil, {b.convert(wanted.number, Type::Double)});
  if (!from && !to && !by) return count_to(cx, RType::Int64, length);
  const auto real = [&](const std::optional<Scalar>& x) {
    return b.convert(x.value_or(one(cx)).number, Type::Double);
  };
  const ir::Value steps = b.sub(length, b.like(length, 1));
  if (to && !from) {
    Sequence down =
        progression(cx, RType::Double, length, to->number, b.apply(Op::Neg, {real(by)}));
    down.is_reversed = true;
    return down;
  }
  if (!to) return progression(cx, RType::Double, length, real(from), real(by));
  const ir::Value span = b.convert(distance(cx, *from, *to), Type::Double);
  Sequence sequence =
      progression(cx, RType::Double, length, from->number, b.apply(Op::Div, {span, steps}));
  sequence.last = b.select(b.equal(steps, b.like(steps, 0)), real(from), real(to));
  return sequence;
}

Value lower_colon(Lowering& cx, const Call& call) {
  const Scalar from = present(cx, call["from"], "The start of a sequence");
  return range(cx, from, present(cx, call["to"], "The end of a sequence"));
}

Value lower_seq(Lowering& cx, const Call& call) {
  std::size_t arguments = 0;
  for (const char* formal : {"from", "to", "by", "length.out", "along.with"})
    arguments += call.given(formal) != nullptr ? 1 : 0;
  if (call.given("along.with") != nullptr || arguments == 1) {
    if (call.given("along.with") != nullptr && arguments > 1) {
      cx.errors.refuse("`along.with` cannot be combined with other arguments here.",
                       "Use `length.out = length(x)`.");
    }
    if (SEXP with = call.given("along.with")) return along(cx, cx.lower(with));
    if (SEXP only = call.given("from")) {
      const Value x = cx.lower(only);
      const auto* n = x.as<Scalar>();
      if (n != nullptr) cx.errors.check(cx.b.not_(is_na(cx.b, *n)), {"`from` is NA or NaN."});
      if (n != nullptr) return range(cx, one(cx), cx.number(*n));
      const Sequence positions = along(cx, x);
      cx.errors.check(cx.b.not_(cx.b.equal(positions.length, cx.b.like(positions.length, 1))),
                      {"`seq()` of a vector of length 1 counts up to its value."}, {},
                      "Use `seq_along()`.");
      return positions;
    }
  }
  const auto argument = [&](const char* formal) {
    return call.given(formal) != nullptr ? std::optional(present(cx, call[formal], quoted(formal)))
                                         : std::nullopt;
  };
  const std::optional<Scalar> from = argument("from");
  const std::optional<Scalar> to = argument("to");
  const std::optional<Scalar> by = argument("by");
  if (SEXP length = call.given("length.out")) return of_length(cx, from, to, by, count(cx, length));
  if (by) return stepping(cx, from.value_or(one(cx)), to.value_or(one(cx)), *by);
  return range(cx, from.value_or(one(cx)), to.value_or(one(cx)));
}

Value lower_seq_len(Lowering& cx, const Call& call) {
  const Scalar n = count(cx, call["length.out"]);
  return count_to(cx, std::min(integral_type(cx, n), RType::Int64), n.number);
}

Value lower_seq_along(Lowering& cx, const Call& call) {
  return along(cx, cx.lower(call["along.with"]));
}

Value lower_rev(Lowering& cx, const Call& call) {
  Value x = cx.lower(call["x"]);
  if (!element_type(x)) cx.errors.refuse("Cannot reverse " + describe(x) + ".");
  if (auto* vector = x.as<Vector>()) {
    std::reverse(vector->elements.begin(), vector->elements.end());
    std::reverse(vector->names.begin(), vector->names.end());
  }
  if (auto* sequence = x.as<Sequence>()) sequence->is_reversed = !sequence->is_reversed;
  const auto* array = x.as<Array>();
  if (array == nullptr) return x;
  if (array->is_local() || (array->is<Reference>() && array->inputs.empty())) {
    Array reversed =
        cx.locals.allocate({cx.frame, call.code(), ""}, array->type, false, array->length, {});
    const ir::Value last = cx.b.sub(array->length, cx.b.like(array->length, 1));
    cx.locals.fill_array(
        reversed, [&](ir::Value offset) { return element_at(cx, x, cx.b.sub(last, offset)); });
    reversed.pin();  // It must not reuse the storage of its source.
    return reversed;
  }
  cx.inputs.will_snapshot(*array);
  return Sequence{array->type, true, length_of(cx, x), array->pointer, {}, {}, {}};
}

}  // namespace

std::optional<Value> shifted(Lowering& cx, Sequence sequence, const Scalar& shift,
                             bool negates_sequence, bool negates_shift) {
  if (sequence.pointer || sequence.in_doubles) return std::nullopt;
  const std::optional<Scalar> integral = as_integral(cx, shift);
  if (!integral) return std::nullopt;
  ir::Builder& b = cx.b;
  for (ir::Value* part : {&sequence.first, &sequence.step}) {
    if (negates_sequence) *part = b.apply(Op::Neg, {*part});
  }
  sequence.first = b.apply(negates_shift ? Op::Sub : Op::Add, {sequence.first, integral->number});
  sequence.type = std::max({sequence.type, shift.type, RType::Int64});
  return sequence;
}

namespace {

Value dispatch_rev(Lowering& cx, const Callable& callee, SEXP call, const Arguments& arguments) {
  EvaluatedCall evaluated(cx, callee, call, arguments);
  evaluated.evaluate_all();
  evaluated.resolve_types();
  const Values& x = evaluated.values;
  return evaluated.call_overload(
      x.size() != 1 || (!is_flat(x[0]) && (!cx.is_whole_function() || element_type(x[0]))));
}

}  // namespace

Builtins sequence_builtins() {
  const std::vector<std::string> formals = {"from", "to", "by", "length.out", "along.with"};
  return {
      {":", {"from", "to"}, lower_colon, kPassesValues | kRefusesFactors},
      {"seq", formals, lower_seq},
      {"seq.int", formals, lower_seq},
      {"seq_len", {"length.out"}, lower_seq_len, kPassesValues},
      {"seq_along", {"along.with"}, lower_seq_along, kPassesValues, nullptr, {}, {"length"}},
      {"rev", {"x"}, lower_rev, kRearranges, dispatch_rev},
  };
}

}  // namespace gk::front
