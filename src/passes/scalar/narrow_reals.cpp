// A whole double gains an integer twin, which subscripts and comparisons then use. Nothing real is
// rewritten, so -0 is safe; where only the twin is used, the double dies.
#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "analysis/def_use.h"
#include "analysis/range_analysis.h"
#include "ir/builder.h"
#include "ir/interrupt.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

class Narrower {
 public:
  explicit Narrower(Function& function)
      : f_(function),
        flow_(function),
        ranges_(analyse_ranges(function,
                               [&](Node& node, const std::vector<Range>& operands) {
                                 const auto may_be_nan = [](const Range& range) {
                                   return range.nan;
                                 };
                                 if (std::none_of(operands.begin(), operands.end(), may_be_nan))
                                   sees_no_nan_.insert(&node);
                               })),
        twins_(ranges_.size()),
        constructs_(function.label_count()) {}

  void run() {
    Region prologue;  // Kept apart for now, or its conversions would be replaced by themselves.
    Builder builder(f_, prologue);
    for (const Parameter& parameter : f_.parameters) {
      if (is_integral(parameter.value)) {
        twins_[parameter.value.id] = builder.convert(parameter.value, Type::Int64);
      }
    }
    Region& body = f_.body.regions[0];
    narrow_region(body, f_.body);
    body.splice(body.begin(), prologue);
  }

 private:
  Range range(Value value) const {
    if (f_.is_constant(value)) return Range::constant(f_[value]);
    return value.id < static_cast<int>(ranges_.size()) ? ranges_[value.id] : Range{};
  }

  bool is_integral(Value value) const {
    Range numbers = range(value);
    numbers.nan = false;
    return f_.type(value) == Type::Double && numbers.whole && numbers.is_within(0x1p53 - 1);
  }

  // It means nothing while the double is a NaN.
  Value twin(Value value) {
    if (f_.type(value) == Type::Double && f_.is_constant(value) && range(value).nan) {
      return f_.undefined(Type::Int64);
    }
    if (!is_integral(value)) return {};
    if (!f_.is_constant(value)) return twins_[value.id];
    return f_.integer(Type::Int64, static_cast<std::int64_t>(f_[value].real));
  }

  // Adds to `values` a twin for each of them that `receivers` holds as a whole double.
  void pass_twins(Builder& builder, Values& values, const Values& receivers) {
    const std::size_t count = values.size();
    for (std::size_t k = 0; k < count; ++k) {
      if (!is_integral(receivers[k])) continue;
      const Value known = twin(values[k]);
      values.push_back(known ? known : builder.convert(values[k], Type::Int64));
    }
  }

  void receive_twins(Values& receivers) {
    for (const Value receiver : Values(receivers)) {
      if (is_integral(receiver))
        receivers.push_back(twins_[receiver.id] = f_.add_value(Type::Int64));
    }
  }

  void narrow_region(Region& region, const Node& owner) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      poll();
      Builder builder(f_, region, node);
      if (is_construct(node->op)) {
        constructs_[node->label] = &*node;
        if (node->op == Op::Loop) find_counts(*node);
        if (node->op == Op::Loop) pass_twins(builder, node->operands, node->parameters);
        receive_twins(node->parameters);
        receive_twins(node->results);
        for (Region& inner : node->regions) narrow_region(inner, *node);
      } else if (node->op == Op::Next) {
        pass_twins(builder, node->operands, owner.parameters);
      } else if (node->op == Op::Exit && node->label != f_.body.label) {
        pass_twins(builder, node->operands, constructs_[node->label]->results);
        if (constructs_[node->label]->op == Op::Loop) leave_with_twins(builder, *node);
      } else {
        narrow_node(builder, *node);
      }
    }
  }

  // A count that leaves its loop is made from its twin, so that the loop need not count twice. One
  // that starts from a number other than -0 and is only added to is never -0.
  void leave_with_twins(Builder& builder, Node& exit) {
    for (Value& value : exit.operands) {
      if (counts_.count(value) != 0) value = builder.convert(twin(value), Type::Double);
    }
  }

  void find_counts(const Node& loop) {
    const Node* next = next_of(loop);
    for (std::size_t k = 0; next != nullptr && k < loop.parameters.size(); ++k) {
      const Value count = loop.parameters[k];
      const Value first = loop.operands[k];
      const Node* sum = flow_.definition(next->operands[k], Op::Add);
      if (is_integral(count) && !range(count).nan && f_.is_constant(first) &&
          !std::signbit(f_[first].real) && sum != nullptr && sum->operands[0] == count) {
        counts_.insert(count);
      }
    }
  }

  Values twinned_operands(const Node& node) {
    Values operands = node.operands;
    for (Value& operand : operands) {
      if (const Value known = twin(operand)) operand = known;
    }
    return operands;
  }

  void narrow_node(Builder& builder, Node& node) {
    const Values operands = twinned_operands(node);
    const bool sees_no_nan = sees_no_nan_.count(&node) != 0;
    if ((node.op == Op::Check || node.op == Op::Fail) && sees_no_nan) node.operands = operands;
    narrow_floor(node);
    const bool looks_at_nan =
        node.op == Op::Min || node.op == Op::Max || info(node.op).signature == Signature::Compare;
    if (looks_at_nan && !sees_no_nan) return;
    const auto is_still_real = [&](Value value) { return is_real(f_.type(value)); };
    if (!is_pure(node.op) || std::any_of(operands.begin(), operands.end(), is_still_real)) return;

    const Value result = node.result();
    const bool divides = node.op == Op::FloorDiv || node.op == Op::FloorMod;
    if (divides && (is_integral(result) || f_.type(result) == Type::Int64)) {
      narrow_division(builder, node, operands);
    } else if (is_integral(result)) {
      twins_[result.id] = compute_twin(builder, node.op, operands);
    } else if (!is_still_real(result) && node.op != Op::Unordered && node.op != Op::Reinterpret) {
      node.operands = operands;
    }
  }

  // R finds the length of `a:b` as floor(n + a little).
  void narrow_floor(const Node& node) {
    if (node.op == Op::Add && twin(node.operands[0]) && range(node.operands[0]).is_within(0x1p52)) {
      const Range added = range(node.operands[1]);
      if (added.low > 0 && added.is_within(0.25)) floors_[node.result()] = twin(node.operands[0]);
    }
    if (node.op == Op::Floor && floors_.count(node.operands[0]) != 0) {
      twins_[node.result().id] = floors_[node.operands[0]];
    }
  }

  static Value compute_twin(Builder& builder, Op op, const Values& operands) {
    switch (op) {
      case Op::Convert:
      case Op::Floor:
      case Op::Ceil:
      case Op::Trunc:
      case Op::Round:
        return builder.convert(operands[0], Type::Int64);
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::Neg:
      case Op::Abs:
      case Op::Min:
      case Op::Max:
      case Op::Select:
        return builder.apply(op, operands);
      default:
        return {};
    }
  }

  // Every machine divides 32 bits far faster than 64, and vector units divide doubles sooner
  // than either. R's results here are never -0, so the double can be made from its twin.
  void narrow_division(Builder& builder, Node& node, const Values& operands) {
    const auto fits = [&](Value value) { return range(value).is_within(0x1p31 - 1); };
    if (!fits(node.operands[0]) || !fits(node.operands[1])) {
      if (is_integral(node.result())) twins_[node.result().id] = builder.apply(node.op, operands);
      return;
    }
    const Value narrow = builder.apply(node.op, {builder.convert(operands[0], Type::Int32),
                                                 builder.convert(operands[1], Type::Int32)});
    if (is_integral(node.result())) twins_[node.result().id] = builder.convert(narrow, Type::Int64);
    node.become(Op::Convert);
    node.operands = {narrow};
  }

  Function& f_;
  const DefUse flow_;
  std::set<Value> counts_;
  std::unordered_set<const Node*> sees_no_nan_;
  const std::vector<Range> ranges_;
  std::map<Value, Value> floors_;  // The twin of the floor of a whole number plus a little.
  Values twins_;
  std::vector<const Node*> constructs_;
};

}  // namespace

void narrow_reals(Function& function) { Narrower(function).run(); }

}  // namespace gk::passes
