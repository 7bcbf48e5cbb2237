#include "passes/array/monoid.h"

#include <limits>

namespace gk::array_passes {
namespace {

// A product is a double near 1, a count of steps of 2^680, so that no two of them overflow, and the
// error of the double. So it is rounded once, and a running product of factors above 1 never falls.
constexpr double kStep = 0x1p680;
constexpr double kHalfStep = 0x1p340;

Value extreme(Function& f, Type type, bool is_greatest) {
  if (is_real(type)) {
    const double infinity = std::numeric_limits<double>::infinity();
    return f.real(type, is_greatest ? infinity : -infinity);
  }
  const std::int64_t most = type == Type::Int32 ? std::numeric_limits<std::int32_t>::max()
                                                : std::numeric_limits<std::int64_t>::max();
  return f.integer(type, is_greatest ? most : -most - 1);
}

Value times_step(Builder& b, Value x, Value goes_up, Value goes_down) {
  Function& f = b.function();
  return b.mul(x, b.select(goes_up, f.real(Type::Double, kStep),
                           b.select(goes_down, f.real(Type::Double, 1 / kStep), b.like(x, 1))));
}

Values normalised(Builder& b, const Values& state) {
  Function& f = b.function();
  const Value size = b.apply(Op::Abs, {state[0]});
  const Value is_large = b.less(f.real(Type::Double, kHalfStep), size);
  const Value is_small = b.less(size, f.real(Type::Double, 1 / kHalfStep));
  return {
      times_step(b, state[0], is_small, is_large),
      b.sub(b.add(state[1], b.convert(is_large, Type::Int64)), b.convert(is_small, Type::Int64)),
      times_step(b, state[2], is_small, is_large)};
}

Values exact_product(Builder& b, const Values& x, const Values& y) {
  const Value product = b.mul(x[0], y[0]);
  Value error = b.apply(Op::Fma, {x[0], y[0], b.apply(Op::Neg, {product})});
  if (y[2] != b.like(product, 0)) error = b.apply(Op::Fma, {x[0], y[2], error});
  return {product, b.add(x[1], y[1]), b.apply(Op::Fma, {x[2], y[0], error})};
}

// A product that is near enough to 1 was not rounded any more than it would be from scaled factors.
Values multiply(Builder& b, const Values& earlier, const Values& later) {
  Function& f = b.function();
  const Value product = b.mul(earlier[0], later[0]);
  const Value size = b.apply(Op::Abs, {product});
  const Value is_far = b.or_(b.less(f.real(Type::Double, kHalfStep), size),
                             b.less(size, f.real(Type::Double, 1 / kHalfStep)));
  const auto rescale = [&] {
    const Values x = normalised(b, earlier);
    return normalised(b, exact_product(b, x, normalised(b, later)));
  };
  return choose(b, is_far, rescale, [&] { return exact_product(b, earlier, later); });
}

// Knuth's two-sum: what the rounded sum of `a` and `c` leaves out.
Value rounding_error(Builder& b, Value a, Value c, Value sum, Value minus_one = {}) {
  const auto less = [&](Value x, Value y) {
    return minus_one ? b.apply(Op::Fma, {y, minus_one, x}) : b.sub(x, y);
  };
  const Value taken = less(sum, a);
  return b.add(less(a, b.sub(sum, taken)), less(c, taken));
}

Value slot_offset(Builder& b, Value slot, std::size_t k, Type type) {
  return b.mul(b.add(slot, i64(b, static_cast<std::int64_t>(k))), i64(b, 8 / size_in_bytes(type)));
}

}  // namespace

Operator Operator::of(const Function& function, const Node& node) {
  if (node.op == Op::Count) return {Monoid::Add, Type::Int64};
  const Value value = node.op == Op::Reduce ? node.operands[1] : node.operands.back();
  return {node.get<Monoid>(), function.type(value)};
}

Values Operator::neutral(Function& f) const {
  switch (monoid) {
    case Monoid::Add:
      return {f.number(type, 0)};
    case Monoid::Sum:
    case Monoid::Residue:
      return {f.number(type, 0), f.number(type, 0)};
    case Monoid::Product:
      return {f.number(type, 1), f.integer(Type::Int64, 0), f.number(type, 0)};
    case Monoid::WhichMin:
      return {extreme(f, type, true), extreme(f, Type::Int64, true)};
    default:
      return {extreme(f, type, monoid == Monoid::Min)};
  }
}

Values Operator::single(Builder& b, Value counts, const Values& values) const {
  const Values nothing = neutral(b.function());
  Values state = nothing;
  std::copy(values.begin(), values.end(), state.begin());
  return select(b, counts, state, nothing);
}

Values Operator::combine(Builder& b, const Values& earlier, const Values& later) const {
  const Value x = earlier[0];
  const Value y = later[0];
  switch (monoid) {
    case Monoid::Add:
      return {b.add(x, y)};
    case Monoid::Sum:
    case Monoid::Residue: {
      const Value sum = b.add(x, y);
      const Value errors = later[1] == b.like(y, 0) ? earlier[1] : b.add(earlier[1], later[1]);
      return {sum, b.add(errors, rounding_error(b, x, y, sum, minus_one))};
    }
    case Monoid::Product:
      return multiply(b, earlier, later);
    case Monoid::WhichMin: {
      // The least value does not wait for the choice of its position.
      const Value wins = b.or_(b.less(y, x), b.and_(b.equal(x, y), b.less(later[1], earlier[1])));
      return {b.apply(Op::Min, {x, y}), b.select(wins, later[1], earlier[1])};
    }
    default: {
      const Value best = b.apply(monoid == Monoid::Min ? Op::Min : Op::Max, {x, y});
      if (!is_real(type)) return {best};
      // NA outranks NaN, and has all the bits of one and more.
      const Type bits = type == Type::Double ? Type::Int64 : Type::Int32;
      const Value either =
          b.or_(b.reinterpret(b.select(b.is_nan(x), x, y), bits), b.reinterpret(y, bits));
      return {b.select(b.is_nan(y), b.reinterpret(either, type), best)};
    }
  }
}

Value Operator::result(Builder& b, const Values& state) const {
  Function& f = b.function();
  const Value x = state[0];
  switch (monoid) {
    case Monoid::Sum:
    case Monoid::Residue: {
      // Beside an infinity the error is NaN.
      const Value is_finite = b.less(b.apply(Op::Abs, {x}), extreme(f, type, true));
      const Value sum = b.add(x, state[1]);
      if (monoid == Monoid::Sum) return b.select(is_finite, sum, x);
      return b.select(is_finite, rounding_error(b, x, state[1], sum), b.like(x, 0));
    }
    case Monoid::Product: {
      // Beside an infinity the error is NaN, and adding it to a zero could change the sign.
      const Value has_error = b.less(b.like(x, 0), b.apply(Op::Abs, {state[2]}));
      const Value is_finite = b.less(b.apply(Op::Abs, {x}), extreme(f, type, true));
      const Value rounded = b.select(b.and_(has_error, is_finite), b.add(x, state[2]), x);
      const auto scale = [&] {
        Value scaled = rounded;
        for (int step = 0; step < 3; ++step)
          scaled = times_step(b, scaled, b.less(i64(b, step), state[1]),
                              b.less(state[1], i64(b, -step)));
        return scaled;
      };
      return choose(b, b.not_(b.equal(state[1], i64(b, 0))), scale, rounded);
    }
    case Monoid::WhichMin:
      return b.select(b.less(state[1], i64(b, kMaxLength)), state[1], i64(b, -1));
    default:
      return x;
  }
}

bool share_state(const Node& first, const Node& second) {
  const auto is_sum = [](const Node& node) {
    return (node.op == Op::Reduce || node.op == Op::Histogram) &&
           (node.get<Monoid>() == Monoid::Sum || node.get<Monoid>() == Monoid::Residue);
  };
  return is_sum(first) && is_sum(second) && first.operands == second.operands;
}

Values select(Builder& b, Value condition, const Values& yes, const Values& no) {
  Values chosen;
  for (std::size_t k = 0; k < yes.size(); ++k) chosen.push_back(b.select(condition, yes[k], no[k]));
  return chosen;
}

Value make_states(Builder& b, Type type, Value numbers) {
  const Value states = make_array(b, Op::New, type, {numbers}).result();
  b.function()[states].array = kUntypedBuffer;
  return states;
}

Values load_state(Builder& b, Value pointer, Value slot, const Values& like) {
  Values state;
  for (std::size_t k = 0; k < like.size(); ++k) {
    const Type type = b.function().type(like[k]);
    state.push_back(b.load(type, pointer, slot_offset(b, slot, k, type)));
  }
  return state;
}

void store_state(Builder& b, Value pointer, Value slot, const Values& state) {
  for (std::size_t k = 0; k < state.size(); ++k)
    b.store(pointer, slot_offset(b, slot, k, b.function().type(state[k])), state[k]);
}

}  // namespace gk::array_passes
