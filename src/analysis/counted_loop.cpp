#include "analysis/counted_loop.h"

#include <algorithm>
#include <limits>

namespace gk::passes {

using namespace ir;

CountedLoop::CountedLoop(Function& function, const DefUse& flow, Region& region,
                         Region::iterator loop)
    : f_(function),
      flow_(flow),
      loop_(*loop),
      builder_(function, region, loop),
      conditions_(function.boolean(true)) {
  walk(loop_, [&](const Node& node) {
    inside_.insert(node.results.begin(), node.results.end());
    inside_.insert(node.parameters.begin(), node.parameters.end());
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
  const Node* test = flow_.definition(guard.operands[0]);
  if (test == nullptr || (test->op != Op::Less && test->op != Op::LessEqual)) return false;
  counter_ = test->operands[0];
  const Node* widening = flow_.definition(counter_, Op::Convert);
  if (widening != nullptr && f_.type(counter_) == Type::Int64) counter_ = widening->operands[0];
  const Values& parameters = loop_.parameters;
  const std::size_t k =
      std::find(parameters.begin(), parameters.end(), counter_) - parameters.begin();
  if (k == parameters.size() || !is_integer(f_.type(counter_)) || !is_invariant(test->operands[1]))
    return false;
  const Node* sum = flow_.definition(next->operands[k], Op::Add);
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
  rounds_ = exactly(Op::Add, steps, builder_.like(steps, 1));
  if (f_.type(counter_) == Type::Int32)
    require(builder_.less_equal(most, builder_.like(most, std::numeric_limits<int>::max())));
  return true;
}

Value CountedLoop::exactly(Op op, Value a, Value b) {
  require(builder_.not_(builder_.apply(overflow_test(op), {a, b})));
  return builder_.apply(op, {a, b});
}

bool CountedLoop::is_linear(Value value) const {
  int budget = 32;  // Bounds the work on expressions that share their parts.
  return is_linear(value, budget);
}

bool CountedLoop::is_linear(Value value, int& budget) const {
  if (!is_integer(f_.type(value)) || --budget < 0) return false;
  if (value == counter_ || is_invariant(value)) return true;
  const Node& node = *flow_.definition(value);
  const Values& in = node.operands;
  const bool keeps_linear = node.op == Op::Add || node.op == Op::Sub || node.op == Op::Convert ||
                            (node.op == Op::Mul && (is_invariant(in[0]) || is_invariant(in[1])));
  return keeps_linear &&
         std::all_of(in.begin(), in.end(), [&](Value part) { return is_linear(part, budget); });
}

std::array<Value, 2> CountedLoop::ends(Value value) {
  return {evaluate(value, counter_ends_[0]), evaluate(value, counter_ends_[1])};
}

std::pair<Value, Value> CountedLoop::first_and_step(Value value) {
  if (value == counter_) return {counter_ends_[0], step_};
  if (is_invariant(value)) return {steady(value), builder_.like(step_, 0)};
  const Node& node = *flow_.definition(value);
  const auto [a, a_step] = first_and_step(node.operands[0]);
  if (node.op == Op::Convert) return {a, a_step};
  const auto [b, b_step] = first_and_step(node.operands[1]);
  const Value first = builder_.apply(node.op, {a, b});
  if (node.op != Op::Mul) return {first, builder_.apply(node.op, {a_step, b_step})};
  return {first,
          is_invariant(node.operands[0]) ? builder_.mul(a, b_step) : builder_.mul(a_step, b)};
}

Value CountedLoop::steady(Value invariant) {
  const auto assumed = assumed_.find(invariant);
  return builder_.convert(assumed != assumed_.end() ? assumed->second : invariant, Type::Int64);
}

Value CountedLoop::evaluate(Value value, Value at) {
  if (value == counter_) return at;
  if (is_invariant(value)) return steady(value);
  const Node& node = *flow_.definition(value);
  const Value first = evaluate(node.operands[0], at);
  return node.op == Op::Convert ? first : exactly(node.op, first, evaluate(node.operands[1], at));
}

void CountedLoop::assume_direction(Value step) {
  if (f_[step].kind != ValueInfo::Kind::Computed || !is_invariant(step)) return;
  const Node* choice = flow_.definition(step);
  if (choice == nullptr || !is_direction(f_, *choice) || assumed_.count(step) != 0) return;
  require(builder_.not_(choice->operands[0]));
  assume(step, choice->operands[2]);
}

}  // namespace gk::passes
