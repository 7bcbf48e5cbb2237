#include "ir/structured.h"

#include "ir/rewrite.h"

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

Values choose(Builder& b, Value condition, const std::function<Values()>& yes,
              const std::function<Values()>& no) {
  Function& f = b.function();
  if (f.is_constant(condition)) return f.equals(condition, 1) ? yes() : no();
  Node& branch = b.construct(Op::If, {condition});
  const Builder after = b;
  for (const int arm : {0, 1}) {
    b.move_to_end(branch.regions[arm]);
    const Values given = arm == 0 ? yes() : no();
    if (arm == 0) branch.results = values_like(f, given);
    b.exit(branch.label, given);
  }
  b = after;
  return branch.results;
}

Value choose(Builder& b, Value condition, const std::function<Value()>& yes, Value otherwise) {
  return choose(b, condition, [&] { return Values{yes()}; }, [&] { return Values{otherwise}; })[0];
}

void run_only_if(Builder& b, Value condition, Region::iterator node, const Values& otherwise) {
  Function& f = b.function();
  Node& guard = b.construct(Op::If, {condition});
  guard.results = std::exchange(node->results, values_like(f, node->results));
  guard.regions[0].splice(guard.regions[0].end(), b.region(), node);
  Builder(f, guard.regions[0]).exit(guard.label, node->results);
  Builder(f, guard.regions[1]).exit(guard.label, otherwise);
}

Values repeat(Builder& b, const Values& initial,
              const std::function<Values(const Values&, const LeaveIf&)>& body) {
  Function& f = b.function();
  Node& loop = b.construct(Op::Loop, initial);
  loop.parameters = values_like(f, initial);
  const Builder after = b;
  b.move_to_end(loop.regions[0]);
  Values following = body(loop.parameters, [&](Value condition, const Values& results) {
    if (loop.results.empty()) loop.results = values_like(f, results);
    when(b, condition, [&] { b.exit(loop.label, results); });
  });
  b.next(std::move(following));
  b = after;
  return loop.results;
}

Values count(Builder& b, Value first, Value end, Value step, const Values& state,
             const LoopBody& body) {
  Function& f = b.function();
  Node& loop = b.construct(Op::Loop, state);
  loop.role = Role::Counted;
  loop.results = values_like(f, state);
  const Values carried = values_like(f, state);
  const Value counter = f.add_value(f.type(first));
  loop.operands.insert(loop.operands.begin(), first);
  loop.parameters = carried;
  loop.parameters.insert(loop.parameters.begin(), counter);

  const Builder after = b;
  b.move_to_end(loop.regions[0]);
  Node& test = b.construct(Op::If, {b.less(counter, end)});
  Builder(f, test.regions[0]).exit(test.label);
  Builder(f, test.regions[1]).exit(loop.label, carried);
  Values following = body(counter, carried);
  following.insert(following.begin(), b.add(counter, step));
  b.next(std::move(following));
  b = after;
  return loop.results;
}

void count(Builder& b, Value first, Value end, Value step, const std::function<void(Value)>& body) {
  count(b, first, end, step, {}, [&](Value counter, const Values&) {
    body(counter);
    return Values{};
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
  node.attribute = AtomicAccess{kind, /*failure_site=*/0, /*is_internal=*/true};
  return node.result();
}

void before_each_failure(Function& function,
                         const std::function<void(Builder&, int, const Values&)>& prepare) {
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    Builder b(function, region, node);
    if (node->op == Op::Fail) prepare(b, node->site, node->operands);
    if (node->op != Op::Check) return;
    when(b, b.not_(node->operands[0]), [&] {
      const Values details(node->operands.begin() + 1, node->operands.end());
      prepare(b, node->site, details);
      b.fail(node->site, details);
    });
    region.erase(node);
  });
}

void fence(Builder& b) { b.insert(Op::Fence, {}).attribute = FenceOrder{Scope::Device, true}; }

bool is_thread_fence(const Node& node) {
  return node.op == Op::Fence && node.get<FenceOrder>() == FenceOrder{Scope::Device};
}

}  // namespace gk::ir
