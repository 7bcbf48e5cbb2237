// Float-to-integer narrowing. A double that is provably integral gains an integer shadow, which
// subscripts and comparisons then use.
//
//   %d = convert %i to f64           %d = convert %i to f64
//   %e = add %d, 1.0           =>    %e = add %d, 1.0
//   %k = convert %e to i64           %k = add %i, 1
//
// No double is rewritten, so -0 is safe. Where only the shadow is used, the double is dead code.
#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/def_use.h"
#include "analysis/range_analysis.h"
#include "ir/builder.h"
#include "ir/id_map.h"
#include "ir/interrupt.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

class Narrower {
 public:
  explicit Narrower(Function& function)
      : f_(function),
        def_use_(function),
        ranges_(analyse_ranges(function,
                               [&](const Node& node, const std::vector<Range>& operands) {
                                 note_numbers(node, operands);
                               })),
        shadows_(ranges_.size()),
        constructs_(function.label_count()) {}

  void run() {
    Region prologue;  // Kept apart for now, or its conversions would be replaced by themselves.
    Builder builder(f_, prologue);
    for (const Parameter& parameter : f_.parameters) {
      if (is_integral(parameter.value)) {
        shadows_[parameter.value.id] = builder.convert(parameter.value, Type::Int64);
      }
    }
    Region& body = f_.body.regions[0];
    narrow_region(body, f_.body);
    body.splice(body.begin(), prologue);
  }

 private:
  // A result stands for its node. A check has none, so it is known by its address.
  void note_numbers(const Node& node, const std::vector<Range>& operands) {
    if (std::any_of(operands.begin(), operands.end(), [](const Range& range) { return range.nan; }))
      return;
    if (is_pure(node.op)) of_numbers_.insert(node.result().id);
    if (node.op == Op::Check || node.op == Op::Fail) checks_of_numbers_.insert(&node);
  }

  Range range(Value value) const {
    if (f_.is_constant(value)) return Range::constant(f_[value]);
    return value.id < static_cast<int>(ranges_.size()) ? ranges_[value.id] : Range{};
  }

  bool is_integral(Value value) const {
    if (f_.type(value) != Type::Double) return false;
    Range numbers = range(value);
    numbers.nan = false;
    return numbers.integral && numbers.is_within(0x1p53 - 1);
  }

  // It means nothing while the double is a NaN.
  Value shadow(Value value) {
    if (f_.type(value) == Type::Double && f_.is_constant(value) && range(value).nan) {
      return f_.undefined(Type::Int64);
    }
    if (!is_integral(value)) return {};
    if (!f_.is_constant(value)) return shadows_[value.id];
    return f_.integer(Type::Int64, static_cast<std::int64_t>(f_[value].real));
  }

  // Adds to `values` a shadow for each of them that `receivers` holds as an integral double.
  void pass_shadows(Builder& builder, Values& values, const Values& receivers) {
    const std::size_t count = values.size();
    for (std::size_t k = 0; k < count; ++k) {
      if (!is_integral(receivers[k])) continue;
      const Value known = shadow(values[k]);
      values.push_back(known ? known : builder.convert(values[k], Type::Int64));
    }
  }

  void receive_shadows(Values& receivers) {
    for (const Value receiver : Values(receivers)) {
      if (is_integral(receiver))
        receivers.push_back(shadows_[receiver.id] = f_.add_value(Type::Int64));
    }
  }

  void narrow_region(Region& region, const Node& owner) {
    poll();
    for (auto node = region.begin(); node != region.end(); ++node) {
      Builder builder(f_, region, node);
      if (is_construct(node->op)) {
        constructs_[node->label] = &*node;
        if (node->op == Op::Loop) find_counts(*node);
        if (node->op == Op::Loop) pass_shadows(builder, node->operands, node->parameters);
        receive_shadows(node->parameters);
        receive_shadows(node->results);
        for (Region& inner : node->regions) narrow_region(inner, *node);
      } else if (node->op == Op::Next) {
        pass_shadows(builder, node->operands, owner.parameters);
      } else if (node->op == Op::Exit && node->label != f_.body.label) {
        pass_shadows(builder, node->operands, constructs_[node->label]->results);
        if (constructs_[node->label]->op == Op::Loop) leave_with_shadows(builder, *node);
      } else {
        narrow_node(builder, *node);
      }
    }
  }

  // A count that leaves its loop is made from its shadow, so that the loop need not count twice.
  // One that starts from a number other than -0 and is only added to is never -0.
  void leave_with_shadows(Builder& builder, Node& exit) {
    for (Value& value : exit.operands) {
      if (counts_.count(value) != 0) value = builder.convert(shadow(value), Type::Double);
    }
  }

  void find_counts(const Node& loop) {
    const Node* next = next_of(loop);
    for (std::size_t k = 0; next != nullptr && k < loop.parameters.size(); ++k) {
      const Value count = loop.parameters[k];
      const Value first = loop.operands[k];
      const Node* sum = def_use_.definition(next->operands[k], Op::Add);
      if (is_integral(count) && !range(count).nan && f_.is_constant(first) &&
          !std::signbit(f_[first].real) && sum != nullptr && sum->operands[0] == count) {
        counts_.insert(count);
      }
    }
  }

  Values shadow_operands(const Node& node) {
    Values operands = node.operands;
    for (Value& operand : operands) {
      if (const Value known = shadow(operand)) operand = known;
    }
    return operands;
  }

  void narrow_node(Builder& builder, Node& node) {
    if (!is_pure(node.op)) {
      if (checks_of_numbers_.count(&node) != 0) node.operands = shadow_operands(node);
      return;
    }
    const Values operands = shadow_operands(node);
    narrow_floor(node);
    const bool looks_at_nan =
        node.op == Op::Min || node.op == Op::Max || info(node.op).signature == Signature::Compare;
    if (looks_at_nan && !of_numbers_.contains(node.result().id)) return;
    const auto is_still_real = [&](Value value) { return is_real(f_.type(value)); };
    if (std::any_of(operands.begin(), operands.end(), is_still_real)) return;

    const Value result = node.result();
    const bool divides = node.op == Op::FloorDiv || node.op == Op::FloorMod;
    if (divides && (is_integral(result) || f_.type(result) == Type::Int64)) {
      narrow_division(builder, node, operands);
    } else if (is_integral(result)) {
      shadows_[result.id] = compute_shadow(builder, node.op, operands);
    } else if (!is_still_real(result) && node.op != Op::Unordered && node.op != Op::Reinterpret) {
      node.operands = operands;
    }
  }

  // R finds the length of `a:b` as floor(n + a little).
  void narrow_floor(const Node& node) {
    if (node.op == Op::Add && shadow(node.operands[0]) &&
        range(node.operands[0]).is_within(0x1p52)) {
      const Range added = range(node.operands[1]);
      if (added.low > 0 && added.is_within(0.25)) floors_[node.result()] = shadow(node.operands[0]);
    }
    if (node.op == Op::Floor && floors_.count(node.operands[0]) != 0) {
      shadows_[node.result().id] = floors_[node.operands[0]];
    }
  }

  static Value compute_shadow(Builder& builder, Op op, const Values& operands) {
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
  // than either. R's results here are never -0, so the double can be made from its shadow.
  void narrow_division(Builder& builder, Node& node, const Values& operands) {
    const auto fits = [&](Value value) { return range(value).is_within(0x1p31 - 1); };
    if (!fits(node.operands[0]) || !fits(node.operands[1])) {
      if (is_integral(node.result())) shadows_[node.result().id] = builder.apply(node.op, operands);
      return;
    }
    const Value narrow = builder.apply(node.op, {builder.convert(operands[0], Type::Int32),
                                                 builder.convert(operands[1], Type::Int32)});
    if (is_integral(node.result()))
      shadows_[node.result().id] = builder.convert(narrow, Type::Int64);
    node.become(Op::Convert);
    node.operands = {narrow};
  }

  Function& f_;
  const DefUse def_use_;
  std::set<Value> counts_;
  IdSet of_numbers_;  // The results of the nodes that have no NaN among their operands.
  std::set<const Node*> checks_of_numbers_;
  const std::vector<Range> ranges_;
  std::map<Value, Value> floors_;  // The shadow of the floor of an integer plus a little.
  Values shadows_;
  std::vector<const Node*> constructs_;
};

}  // namespace

void narrow_reals(Function& function) { Narrower(function).run(); }

}  // namespace gk::passes
