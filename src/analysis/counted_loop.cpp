#include "analysis/counted_loop.h"

#include <algorithm>
#include <limits>

#include "analysis/affine.h"

namespace gk::passes {

using namespace ir;

Value max_trip_count(const Node& loop) {
  // A loop that never repeats has lost its counter.
  if (loop.role != Role::Counted || loop.parameters.empty()) return {};
  for (const Node& node : loop.regions[0]) {
    if (node.op == Op::Less && node.operands[0] == loop.parameters[0]) return node.operands[1];
    if (is_construct(node.op)) break;
  }
  return {};
}

CountedLoop::CountedLoop(Function& function, const DefUse& def_use, Region& region,
                         Region::iterator loop)
    : f_(function),
      def_use_(def_use),
      loop_(*loop),
      builder_(function, region, loop),
      conditions_(function.boolean(true)) {
  walk(loop_, [&](const Node& node) {
    for (const Value value : node.results) inside_.insert(value.id);
    for (const Value value : node.parameters) inside_.insert(value.id);
  });
  Region& body = loop->regions[0];
  const auto first = std::find_if(body.begin(), body.end(),
                                  [](const Node& node) { return is_construct(node.op); });
  if (first != body.end() && find_counter(*first)) guard_ = &*first;
}

bool CountedLoop::find_counter(const Node& guard) {
  const Node* next = next_of(loop_);
  if (next == nullptr || guard.op != Op::If || guard.regions[1].back().op != Op::Exit ||
      ends_in_exit(guard.regions[1], guard)) {
    return false;
  }
  const Node* test = def_use_.definition(guard.operands[0]);
  if (test == nullptr || (test->op != Op::Less && test->op != Op::LessEqual)) return false;
  counter_ = test->operands[0];
  const Node* widening = def_use_.definition(counter_, Op::Convert);
  if (widening != nullptr && f_.type(counter_) == Type::Int64) counter_ = widening->operands[0];
  const Values& parameters = loop_.parameters;
  const std::size_t k =
      std::find(parameters.begin(), parameters.end(), counter_) - parameters.begin();
  if (k == parameters.size() || !is_integer(f_.type(counter_)) || !is_invariant(test->operands[1]))
    return false;
  const Node* sum = def_use_.definition(next->operands[k], Op::Add);
  if (sum == nullptr || sum->operands[0] != counter_ || !f_.is_constant(sum->operands[1]) ||
      f_[sum->operands[1]].integer < 1) {
    return false;
  }

  const Value step = step_ = builder_.convert(sum->operands[1], Type::Int64);
  const Value first = builder_.convert(loop_.operands[k], Type::Int64);
  const Value most = exactly(Op::Sub, builder_.convert(test->operands[1], Type::Int64),
                             builder_.like(step, test->op == Op::Less ? 1 : 0));
  const Value steps = builder_.apply(Op::FloorDiv, {exactly(Op::Sub, most, first), step});
  counter_ends_ = {first, builder_.add(first, builder_.mul(steps, step))};
  trip_count_ = exactly(Op::Add, steps, builder_.like(steps, 1));
  if (f_.type(counter_) == Type::Int32)
    require(builder_.less_equal(most, builder_.like(most, std::numeric_limits<int>::max())));
  return true;
}

Value CountedLoop::exactly(Op op, Value a, Value b) {
  require(builder_.not_(builder_.apply(overflow_test(op), {a, b})));
  return builder_.apply(op, {a, b});
}

bool CountedLoop::is_linear(Value value) const {
  int budget = 32;  // Bounds the work on expressions that share their operands.
  return is_linear(value, budget);
}

bool CountedLoop::is_linear(Value value, int& budget) const {
  if (!is_integer(f_.type(value)) || --budget < 0) return false;
  if (value == counter_ || is_invariant(value)) return true;
  const Node& node = *def_use_.definition(value);
  const Values& in = node.operands;
  const bool keeps_linear =
      is_affine(node.op) && (node.op != Op::Mul || is_invariant(in[0]) || is_invariant(in[1]));
  return keeps_linear && std::all_of(in.begin(), in.end(),
                                     [&](Value operand) { return is_linear(operand, budget); });
}

std::array<Value, 2> CountedLoop::ends(Value value) {
  return {evaluate(value, counter_ends_[0]), evaluate(value, counter_ends_[1])};
}

std::pair<Value, Value> CountedLoop::first_and_step(Value value) {
  using Recurrence = std::pair<Value, Value>;
  const Value zero = builder_.like(step_, 0);
  if (value == counter_) return {counter_ends_[0], step_};
  if (is_invariant(value)) return {widened(value), zero};
  const auto combine = [&](Op op, Recurrence a, Recurrence b) -> Recurrence {
    const Value first = builder_.apply(op, {a.first, b.first});
    if (op != Op::Mul) return {first, builder_.apply(op, {a.second, b.second})};
    return {first,
            a.second == zero ? builder_.mul(a.first, b.second) : builder_.mul(a.second, b.first)};
  };
  return evaluate_affine(
      *def_use_.definition(value), Recurrence{zero, zero},
      [&](Value operand) { return first_and_step(operand); }, combine);
}

Value CountedLoop::widened(Value invariant) {
  const auto assumed = assumed_.find(invariant);
  return builder_.convert(assumed != assumed_.end() ? assumed->second : invariant, Type::Int64);
}

Value CountedLoop::evaluate(Value value, Value at) {
  if (value == counter_) return at;
  if (is_invariant(value)) return widened(value);
  return evaluate_affine(
      *def_use_.definition(value), builder_.like(step_, 0),
      [&](Value operand) { return evaluate(operand, at); },
      [&](Op op, Value a, Value b) { return exactly(op, a, b); });
}

void CountedLoop::assume_direction(Value step) {
  if (f_[step].kind != ValueInfo::Kind::Computed || !is_invariant(step)) return;
  const Node* choice = def_use_.definition(step);
  if (choice == nullptr || !is_direction(f_, *choice) || assumed_.count(step) != 0) return;
  require(builder_.not_(choice->operands[0]));
  assume(step, choice->operands[2]);
}

}  // namespace gk::passes
