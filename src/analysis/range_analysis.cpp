#include "analysis/range_analysis.h"

#include <algorithm>
#include <cmath>

#include "analysis/def_use.h"
#include "ir/interrupt.h"

namespace gk::passes {
namespace {

using namespace ir;

// Each sweep goes once through the whole function, and loops keep their parameters' ranges from one
// sweep to the next. Settling each loop in turn would take time exponential in their nesting.
class Analysis {
 public:
  explicit Analysis(Function& function)
      : f_(function),
        def_use_(function),
        ranges_(function.value_count()),
        carried_(function.value_count()),
        arrivals_(function.label_count()) {
    for (Value value{0}; value.id < f_.value_count(); ++value.id) {
      if (f_.is_constant(value)) ranges_[value.id] = Range::constant(f_[value]);
    }
    for (const Parameter& parameter : f_.parameters) {
      const auto& bounds = parameter.bounds;
      ranges_[parameter.value.id] = bounds ? Range::of(static_cast<double>(bounds->first),
                                                       static_cast<double>(bounds->second))
                                           : Range::all(f_.type(parameter.value));
    }
  }

  std::vector<Range> run(const RangeVisitor& visit) {
    constexpr int kMaxSweeps = 32;
    for (int count = 0; std::exchange(changed_, false); ++count) {
      giving_up_ = count >= kMaxSweeps;
      reached_.clear();
      seen_.clear();
      run_construct(f_.body);
      forget(0);
    }
    // The last sweep changed nothing, so what it saw is final.
    auto first = seen_.begin();
    for (std::size_t k = 0; visit && k < reached_.size(); ++k) {
      const auto last = first + static_cast<std::ptrdiff_t>(reached_[k]->operands.size());
      operands_.assign(std::exchange(first, last), last);
      visit(*reached_[k], operands_);
    }
    return std::move(ranges_);
  }

 private:
  struct Fact {
    Value value;
    Range range;
  };

  struct Arrivals {
    std::size_t facts_before = 0;
    int count = 0;
    std::vector<Range> results;
    std::vector<Fact> facts;  // Learnt on the way to the first exit.
  };

  Range range(Value value) const { return ranges_[value.id]; }

  void forget(std::size_t keep) {
    for (; superseded_.size() > keep; superseded_.pop_back()) {
      ranges_[superseded_.back().value.id] = superseded_.back().range;
    }
  }

  void run_region(Region& region) {
    const std::size_t before = superseded_.size();
    poll();
    for (Node& node : region) {
      if (!(is_construct(node.op) ? run_construct(node) : run_node(node))) break;
    }
    forget(before);
  }

  // The next call overwrites them.
  const std::vector<Range>& operand_ranges(const Node& node) {
    operands_.clear();
    for (const Value value : node.operands) operands_.push_back(range(value));
    return operands_;
  }

  const std::vector<Range>& reach(Node& node) {
    reached_.push_back(&node);
    for (const Range& operand : operand_ranges(node)) seen_.push_back(operand);
    return operands_;
  }

  // More may be known now than when the condition was computed.
  void reconsider(Value condition, int depth) {
    const Node* node = def_use_.definition(condition);
    if (depth == 0 || f_.type(condition) != Type::Bool || node == nullptr || !is_pure(node->op))
      return;
    for (const Value operand : node->operands) reconsider(operand, depth - 1);
    learn(condition, evaluate(f_, *node, operand_ranges(*node)));
  }

  // Returns whether control can go on.
  bool run_node(Node& node) {
    if (node.op == Op::Check) reconsider(node.operands[0], 2);
    const std::vector<Range>& operands = reach(node);
    if (node.op == Op::Exit) arrive(arrivals_[node.label], operands);
    if (node.op == Op::Next) carry(*loops_.back(), operands);
    if (node.op == Op::Check) {
      assume(node.operands[0], true, 0);
      return !operands[0].is(false);
    }
    if (!node.results.empty()) ranges_[node.result().id] = evaluate(f_, node, operands);
    return !is_jump(node.op);
  }

  void arrive(Arrivals& arrivals, const std::vector<Range>& values) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      arrivals.results[k] = join(arrivals.results[k], values[k]);
    }
    if (++arrivals.count > 1) return;
    for (std::size_t k = arrivals.facts_before; k < superseded_.size(); ++k) {
      arrivals.facts.push_back({superseded_[k].value, range(superseded_[k].value)});
    }
  }

  void carry(const Node& loop, const std::vector<Range>& values) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      const Type type = f_.type(loop.parameters[k]);
      Range& carried = carried_[loop.parameters[k].id];
      const bool holds = join(carried, values[k]) == carried;
      if (giving_up_ ? carried == Range::all(type) : holds) continue;
      carried = giving_up_ ? Range::all(type) : widen(carried, values[k], type);
      changed_ = true;
    }
  }

  // It may have no iterations, so nothing that its body shows holds after it.
  bool run_parallel_for(Node& node, const std::vector<Range>& extents) {
    for (std::size_t k = 0; k < extents.size(); ++k)
      ranges_[node.parameters[k].id] = Range::of(0, std::clamp(extents[k].high - 1, 0.0, 0x1p52));
    run_region(node.regions[0]);
    const Arrivals& arrivals = arrivals_[node.label];
    for (std::size_t k = 0; k < node.results.size(); ++k) {
      const Value result = node.results[k];
      ranges_[result.id] = arrivals.count > 0 ? arrivals.results[k] : Range::all(f_.type(result));
    }
    return true;
  }

  bool run_construct(Node& node) {
    const std::vector<Range>& operands = reach(node);
    Arrivals& arrivals = arrivals_[node.label];
    arrivals.facts_before = superseded_.size();
    arrivals.count = 0;
    arrivals.results.assign(node.results.size(), {});
    arrivals.facts.clear();
    if (node.op == Op::ParallelFor) return run_parallel_for(node, operands);
    if (node.op == Op::If) {
      const Range condition = operands[0];
      for (const bool taken : {true, false}) {
        if (condition.is(!taken)) continue;
        assume(node.operands[0], taken, 0);
        run_region(node.regions[taken ? 0 : 1]);
        forget(arrivals.facts_before);
      }
    } else {
      carry(node, operands);
      for (const Value parameter : node.parameters) ranges_[parameter.id] = carried_[parameter.id];
      loops_.push_back(&node);
      run_region(node.regions[0]);
      loops_.pop_back();
    }
    for (std::size_t k = 0; k < node.results.size(); ++k) {
      ranges_[node.results[k].id] = arrivals.results[k];
    }
    if (arrivals.count == 1) {
      for (const Fact& fact : arrivals.facts) learn(fact.value, fact.range);
    }
    return arrivals.count > 0;
  }

  // Narrows a value's range until the end of the region. Returns whether it became narrower.
  bool learn(Value value, const Range& bounds) {
    if (f_[value].kind != ValueInfo::Kind::Computed) return false;
    const Range old = range(value);
    Range met{std::max(old.low, bounds.low), std::min(old.high, bounds.high),
              old.integral || bounds.integral, old.nan && bounds.nan};
    if (met.integral) met = {std::ceil(met.low), std::floor(met.high), true, met.nan};
    if (met.low > met.high || met == old) return false;
    superseded_.push_back({value, old});
    ranges_[value.id] = met;
    return true;
  }

  // The value is a number between these two, and so is what it was widened from.
  void bound(Value value, double low, double high) {
    if (f_.type(value) == Type::Int64) {
      low = std::min(low, 0x1p52);
      high = std::max(high, -0x1p52);
    }
    learn(value,
          {low < -0x1p52 ? -kInfinity : low, high > 0x1p52 ? kInfinity : high, false, false});
    const Node* conversion = def_use_.definition(value, Op::Convert);
    if (conversion == nullptr || f_.type(value) == Type::Float) return;
    const Value source = conversion->operands[0];
    if (!is_real(f_.type(source)) && f_.type(source) < f_.type(value)) bound(source, low, high);
  }

  void order(Value small, Value large, bool strictly) {
    const Range a = range(small);
    const Range b = range(large);
    const double gap = strictly && a.integral && b.integral ? 1 : 0;
    bound(small, -kInfinity, b.high - gap);
    bound(large, a.low + gap, kInfinity);
  }

  void assume_comparison(const Node& node, bool holds) {
    const Value a = node.operands[0];
    const Value b = node.operands[1];
    if (node.op == Op::Unordered && !holds) {
      for (const Value value : node.operands) bound(value, -kInfinity, kInfinity);
    }
    if (node.op == Op::Within && holds) bound(a, 1, range(b).high);
    if (!holds && (range(a).nan || range(b).nan)) return;
    if (node.op == Op::Less || node.op == Op::LessEqual) {
      order(holds ? a : b, holds ? b : a, holds == (node.op == Op::Less));
    }
    if (node.op != Op::Equal) return;
    if (holds) {
      order(a, b, false);
      order(b, a, false);
    } else if (range(b).is_single()) {
      if (range(a).low == range(b).low) order(b, a, true);
      if (range(a).high == range(b).low) order(a, b, true);
    }
  }

  // `&&` and `||` are branches: their result tells which arm ran.
  void assume_branch(const Node& node, Value result, bool holds, int depth) {
    if (def_use_.exits(node).size() != 2 || !ends_in_exit(node.regions[0], node) ||
        !ends_in_exit(node.regions[1], node)) {
      return;
    }
    const Values given = def_use_.sources(result);
    assume_choice({node.operands[0], given[0], given[1]}, holds, depth);
  }

  // The same, given the operands of a `select`.
  void assume_choice(const Values& choice, bool holds, int depth) {
    for (const int arm : {0, 1}) {
      if (!f_.equals(choice[2 - arm], holds ? 0 : 1)) continue;
      assume(choice[0], arm == 0, depth);
      assume(choice[1 + arm], holds, depth);
    }
  }

  void assume(Value condition, bool holds, int depth) {
    constexpr int kMaxDepth = 64;
    if (++depth > kMaxDepth || !learn(condition, Range::truth(holds))) return;
    const Node* node = def_use_.definition(condition);
    if (node == nullptr) return;
    if (node->op == Op::Not) assume(node->operands[0], !holds, depth);
    if (node->op == Op::If) assume_branch(*node, condition, holds, depth);
    if (node->op == Op::Select) assume_choice(node->operands, holds, depth);
    if (info(node->op).signature == Signature::Compare) assume_comparison(*node, holds);
    if (node->op != Op::And && node->op != Op::Or) return;
    const bool of_both = holds == (node->op == Op::And);
    for (const int k : {1, 0}) {
      if (of_both || range(node->operands[1 - k]).is(!holds))
        assume(node->operands[k], holds, depth);
    }
  }

  Function& f_;
  const DefUse def_use_;
  std::vector<Range> ranges_;
  std::vector<Fact> superseded_;  // What `learn` replaced, for `forget` to put back.
  std::vector<Range> carried_;    // Of loop parameters.
  std::vector<Arrivals> arrivals_;
  std::vector<const Node*> loops_;
  std::vector<Node*> reached_;  // In this sweep,
  std::vector<Range> seen_;     // and the ranges of their operands, end to end.
  std::vector<Range> operands_;
  bool changed_ = true;
  bool giving_up_ = false;
};

}  // namespace

std::vector<Range> analyse_ranges(Function& function, const RangeVisitor& visit) {
  return Analysis(function).run(visit);
}

}  // namespace gk::passes
