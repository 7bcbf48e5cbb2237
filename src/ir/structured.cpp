#include "ir/structured.h"

namespace gk::ir {

void when(Builder& b, Value condition, const std::function<void()>& yes) {
  Node& branch = b.construct(Op::If, {condition});
  const Builder after = b;
  b.move_to_end(branch.regions[0]);
  yes();
  if (b.region().empty() || !is_jump(b.region().back().op)) b.exit(branch.label);
  b.move_to_end(branch.regions[1]);
  b.exit(branch.label);
  b = after;
}

Value choose(Builder& b, Value condition, const std::function<Value()>& yes, Value otherwise) {
  Node& branch = b.construct(Op::If, {condition});
  branch.results = {b.function().add_value(b.function().type(otherwise))};
  const Builder after = b;
  b.move_to_end(branch.regions[0]);
  const Value chosen = yes();
  b.exit(branch.label, {chosen});
  b.move_to_end(branch.regions[1]);
  b.exit(branch.label, {otherwise});
  b = after;
  return branch.result();
}

Values repeat(Builder& b, const Values& initial,
              const std::function<Values(const Values&, const LeaveIf&)>& round) {
  Function& f = b.function();
  const auto values_like = [&](const Values& models) {
    Values made;
    for (const Value model : models) made.push_back(f.add_value(f.type(model)));
    return made;
  };
  Node& loop = b.construct(Op::Loop, initial);
  loop.parameters = values_like(initial);
  const Builder after = b;
  b.move_to_end(loop.regions[0]);
  Values following = round(loop.parameters, [&](Value condition, const Values& results) {
    if (loop.results.empty()) loop.results = values_like(results);
    when(b, condition, [&] { b.exit(loop.label, results); });
  });
  b.next(std::move(following));
  b = after;
  return loop.results;
}

void count(Builder& b, Value first, Value end, Value step, const std::function<void(Value)>& body) {
  repeat(b, {first}, [&](const Values& at, const LeaveIf& leave_if) {
    leave_if(b.negate(b.less(at[0], end)), {});
    body(at[0]);
    return Values{b.add(at[0], step)};
  });
}

Value search(Builder& b, Value end, const std::function<Value(Value)>& passes) {
  const auto halve = [&](const Values& range, const LeaveIf& leave_if) {
    leave_if(b.less_equal(range[1], range[0]), {range[0]});
    const Value middle = b.apply(Op::ShiftRight, {b.add(range[0], range[1]), i64(b, 1)});
    const Value passed = passes(middle);
    return Values{b.select(passed, range[0], b.add(middle, i64(b, 1))),
                  b.select(passed, middle, range[1])};
  };
  return repeat(b, {i64(b, 0), end}, halve)[0];
}

Value atomic(Builder& b, Atomic kind, Type type, Value pointer, Value offset, Values values) {
  values.insert(values.begin(), {pointer, offset});
  Node& node = b.insert(Op::Atomic, std::move(values), type);
  node.selector = static_cast<int>(kind);
  return node.result();
}

void fence(Builder& b) { b.insert(Op::Fence, {}).selector = static_cast<int>(Scope::Device); }

}  // namespace gk::ir
