#include "passes/array/warp.h"

#include "passes/array/monoid.h"

namespace gk::array_passes {
namespace {

Value lane_number(Builder& b, int number) { return b.function().integer(Type::Int32, number); }
Value own_lane(Builder& b) { return b.insert(Op::Lane, {}, Type::Int32).result(); }

Values shuffle_up(Builder& b, const Values& state, int distance) {
  return shuffle(
      b, state,
      b.and_(b.sub(own_lane(b), lane_number(b, distance)), lane_number(b, kWarpSize - 1)));
}

}  // namespace

Values shuffle(Builder& b, Values state, Value source) {
  const Function& f = b.function();
  for (Value& number : state) {
    if (!f.is_constant(number))
      number = b.insert(Op::Shuffle, {number, source}, f.type(number)).result();
  }
  return state;
}

Values from_lane(Builder& b, Values state, int lane) {
  return shuffle(b, std::move(state), lane_number(b, lane));
}

Values across_warp(Builder& b, const Combine& combine, Values state, Lanes lanes) {
  for (int distance = lanes.spacing * lanes.count / 2; distance >= lanes.spacing; distance /= 2) {
    const Value partner = b.apply(Op::Xor, {own_lane(b), lane_number(b, distance)});
    state = combine(state, shuffle(b, state, partner));
  }
  // Each lane has combined them in another order, which may show in the bits of a NaN.
  if (lanes.count == kWarpSize) return from_lane(b, state, 0);
  return shuffle(b, state,
                 b.and_(own_lane(b), lane_number(b, ~((lanes.count - 1) * lanes.spacing))));
}

Values along_warp(Builder& b, const Combine& combine, Values state) {
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const Values total = combine(shuffle_up(b, state, distance), state);
    state = select(b, b.less(own_lane(b), lane_number(b, distance)), state, total);
  }
  return state;
}

Value ballot(Builder& b, Value vote) {
  Node& node = b.insert(Op::Ballot, {vote}, Type::Int64);
  node.role = Role::Converged;
  return node.result();
}

Votes count_votes(Builder& b, Value vote) {
  const Value votes = ballot(b, vote);
  const Value next_bit = b.apply(Op::ShiftLeft, {i64(b, 2), b.convert(own_lane(b), Type::Int64)});
  const Value so_far = b.and_(votes, b.sub(next_bit, i64(b, 1)));
  return {b.apply(Op::CountBits, {so_far}), b.apply(Op::CountBits, {votes})};
}

Values from_previous_lane(Builder& b, const Values& state, const Values& first) {
  const Values previous = shuffle_up(b, state, 1);
  return select(b, b.equal(own_lane(b), lane_number(b, 0)), first, previous);
}

}  // namespace gk::array_passes
