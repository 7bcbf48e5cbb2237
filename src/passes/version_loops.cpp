// A subscript that is a linear function of a loop's counter is within its extent in every round if
// it is in the first and the last. Checks in a loop cost little themselves, but stop its unrolling.
#include <algorithm>
#include <map>
#include <set>

#include "ir/builder.h"
#include "passes/flow.h"
#include "passes/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// A copy of a construct with values and labels of its own.
Node clone(Function& function, Node construct) {
  std::map<Value, Value> values;
  std::map<int, int> labels;
  walk(construct, [&](Node& node) {
    for (Value& operand : node.operands) {
      if (const auto copy = values.find(operand); copy != values.end()) operand = copy->second;
    }
    for (Values* defined : {&node.results, &node.parameters}) {
      for (Value& value : *defined) {
        const Value original = value;
        value = values[original] = function.add_value(function.type(original));
      }
    }
    if (is_construct(node.op)) labels[node.label] = function.add_label();
    if (const auto copy = labels.find(node.label); copy != labels.end()) node.label = copy->second;
  });
  return construct;
}

class Versioner {
 public:
  Versioner(Function& function, const Flow& flow, Region& region, Region::iterator loop)
      : f_(function), flow_(flow), region_(region), loop_(loop), builder_(function, region, loop) {
    walk(*loop, [&](const Node& node) {
      inside_.insert(node.results.begin(), node.results.end());
      inside_.insert(node.parameters.begin(), node.parameters.end());
    });
  }

  void run() {
    // Threads that wait for each other must all be in the same copy.
    bool meets = false;
    walk(*loop_, [&](const Node& node) {
      meets = meets || node.op == Op::Barrier || node.op == Op::Ballot;
    });
    if (meets) return;
    Region& body = loop_->regions[0];
    const auto guard = std::find_if(body.begin(), body.end(),
                                    [](const Node& node) { return is_construct(node.op); });
    const bool is_counted = guard != body.end() && find_counter(*guard);
    safe_ = f_.boolean(true);
    std::vector<Node*> checks;
    bool is_guarded = false;
    for (Node& outer : body) {
      walk(outer, [&](Node& node) {
        if (node.op != Op::Check) return;
        const bool is_steady = is_invariant(node.operands[0]);
        if (is_steady) safe_ = builder_.both(safe_, node.operands[0]);
        if (is_steady || (is_guarded && prove(node))) checks.push_back(&node);
      });
      is_guarded = is_guarded || (is_counted && &outer == &*guard);
    }
    if (!checks.empty()) split(checks);
  }

 private:
  bool is_invariant(Value value) const { return inside_.count(value) == 0; }

  // Looks for `if (k < n) {} else leave`, or the same with `<=`, where k goes up by one.
  bool find_counter(const Node& guard) {
    const Node* next = next_of(*loop_);
    if (next == nullptr || guard.op != Op::If || guard.regions[1].size() != 1 ||
        ends_in_exit(guard.regions[1], guard)) {
      return false;
    }
    const Node* test = flow_.definition(guard.operands[0]);
    if (test == nullptr || (test->op != Op::Less && test->op != Op::LessEqual)) return false;
    counter_ = test->operands[0];
    const Node* widening = flow_.definition(counter_, Op::Convert);
    if (widening != nullptr && f_.type(counter_) == Type::Int64) counter_ = widening->operands[0];
    const Values& parameters = loop_->parameters;
    const std::size_t k =
        std::find(parameters.begin(), parameters.end(), counter_) - parameters.begin();
    if (k == parameters.size() || !is_integer(f_.type(counter_)) ||
        !is_invariant(test->operands[1])) {
      return false;
    }
    const Node* step = flow_.definition(next->operands[k], Op::Add);
    if (step == nullptr || step->operands[0] != counter_ || !f_.equals(step->operands[1], 1))
      return false;
    const Value limit = builder_.convert(test->operands[1], Type::Int64);
    ends_ = {builder_.convert(loop_->operands[k], Type::Int64),
             builder_.sub(limit, builder_.like(limit, test->op == Op::Less ? 1 : 0))};
    return true;
  }

  // `budget` bounds the work on expressions that share their parts.
  bool is_linear(Value value, int& budget) const {
    if (!is_integer(f_.type(value)) || --budget < 0) return false;
    if (value == counter_ || is_invariant(value)) return true;
    const Node& node = *flow_.definition(value);
    const Values& in = node.operands;
    const bool keeps_linear = node.op == Op::Add || node.op == Op::Sub || node.op == Op::Convert ||
                              (node.op == Op::Mul && (is_invariant(in[0]) || is_invariant(in[1])));
    return keeps_linear &&
           std::all_of(in.begin(), in.end(), [&](Value part) { return is_linear(part, budget); });
  }

  // The step of `a:b` is a choice of two constants, the usual one last. The fast copy is for that.
  Value guess_direction(Value value) {
    const auto is_unit = [&](Value step) { return f_.equals(step, 1) || f_.equals(step, -1); };
    const Node* choice = flow_.definition(value, Op::Select);
    if (choice == nullptr || !is_unit(choice->operands[1]) || !is_unit(choice->operands[2])) {
      return value;
    }
    safe_ = builder_.both(safe_, builder_.negate(choice->operands[0]));
    return guesses_[value] = choice->operands[2];
  }

  // The true value when the counter is `at`. If 64 bits cannot hold it, the loop is not safe.
  Value evaluate(Value value, Value at) {
    if (value == counter_) return at;
    if (is_invariant(value)) return builder_.convert(guess_direction(value), Type::Int64);
    const Node& node = *flow_.definition(value);
    if (node.op == Op::Convert) return evaluate(node.operands[0], at);
    const Values in = {evaluate(node.operands[0], at), evaluate(node.operands[1], at)};
    safe_ = builder_.both(safe_, builder_.negate(builder_.apply(overflow_test(node.op), in)));
    return builder_.apply(node.op, in);
  }

  bool prove(const Node& check) {
    const Node* test = flow_.definition(check.operands[0], Op::Within);
    int budget = 32;
    if (test == nullptr || !is_invariant(test->operands[1]) ||
        !is_linear(test->operands[0], budget)) {
      return false;
    }
    for (const Value end : ends_) {
      const Value index = evaluate(test->operands[0], end);
      safe_ = builder_.both(safe_, builder_.apply(Op::Within, {index, test->operands[1]}));
    }
    return true;
  }

  void split(const std::vector<Node*>& checks) {
    Node checked = clone(f_, *loop_);
    for (Node* check : checks) check->operands[0] = f_.boolean(true);
    walk(*loop_, [&](Node& node) {
      for (Value& operand : node.operands) {
        if (const auto guess = guesses_.find(operand); guess != guesses_.end())
          operand = guess->second;
      }
    });
    Node& branch = builder_.construct(Op::If, {safe_});
    branch.results = loop_->results;
    for (Value& result : loop_->results) result = f_.add_value(f_.type(result));
    branch.regions[0].splice(branch.regions[0].end(), region_, loop_);
    branch.regions[1].push_back(std::move(checked));
    for (Region& arm : branch.regions) Builder(f_, arm).exit(branch.label, arm.front().results);
  }

  Function& f_;
  const Flow& flow_;
  Region& region_;
  const Region::iterator loop_;
  Builder builder_;
  std::set<Value> inside_;
  Value counter_;
  std::array<Value, 2> ends_;
  Value safe_;
  std::map<Value, Value> guesses_;
};

// Returns whether the region holds a loop.
bool version_region(Function& function, const Flow& flow, Region& region) {
  bool has_loop = false;
  for (auto node = region.begin(); node != region.end();) {
    const auto here = node++;
    bool nests = false;
    for (Region& inner : here->regions) nests = version_region(function, flow, inner) || nests;
    has_loop = has_loop || nests || here->op == Op::Loop;
    if (here->op == Op::Loop && !nests && !flow.exits(*here).empty()) {
      Versioner(function, flow, region, here).run();
    }
  }
  return has_loop;
}

}  // namespace

void version_loops(Function& function) {
  version_region(function, Flow(function), function.body.regions[0]);
}

}  // namespace gk::passes
