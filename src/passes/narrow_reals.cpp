// A whole double gains an integer twin, which subscripts and comparisons then use. Nothing real is
// rewritten, so -0 is safe; where only the twin is used, the double dies.
#include <algorithm>

#include "ir/builder.h"
#include "passes/passes.h"
#include "passes/range_analysis.h"

namespace gk::passes {
namespace {

using namespace ir;

class Narrower {
 public:
  explicit Narrower(Function& function)
      : f_(function),
        ranges_(analyse_ranges(function)),
        twins_(ranges_.size()),
        constructs_(function.label_count()) {}

  void run() {
    Region& body = f_.body.regions[0];
    Builder builder(f_, body, body.begin());
    for (const Parameter& parameter : f_.parameters) {
      if (is_whole(parameter.value)) {
        twins_[parameter.value.id] = builder.convert(parameter.value, Type::Int64);
      }
    }
    narrow_region(body, f_.body);
  }

 private:
  Range range(Value value) const {
    if (f_.is_constant(value)) return Range::constant(f_[value]);
    return value.id < static_cast<int>(ranges_.size()) ? ranges_[value.id] : Range{};
  }

  bool is_whole(Value value) const {
    return f_.type(value) == Type::Double && range(value).whole &&
           range(value).is_within(0x1p53 - 1);
  }

  Value twin(Value value) {
    if (!is_whole(value)) return {};
    if (!f_.is_constant(value)) return twins_[value.id];
    return f_.integer(Type::Int64, static_cast<std::int64_t>(f_[value].real));
  }

  // Adds to `values` a twin for each of them that `receivers` holds as a whole double.
  void pass_twins(Builder& builder, Values& values, const Values& receivers) {
    const std::size_t count = values.size();
    for (std::size_t k = 0; k < count; ++k) {
      if (!is_whole(receivers[k])) continue;
      const Value known = twin(values[k]);
      values.push_back(known ? known : builder.convert(values[k], Type::Int64));
    }
  }

  void receive_twins(Values& receivers) {
    for (const Value receiver : Values(receivers)) {
      if (is_whole(receiver)) receivers.push_back(twins_[receiver.id] = f_.add_value(Type::Int64));
    }
  }

  void narrow_region(Region& region, const Node& owner) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      Builder builder(f_, region, node);
      if (is_construct(node->op)) {
        constructs_[node->label] = &*node;
        if (node->op == Op::Loop) pass_twins(builder, node->operands, node->parameters);
        receive_twins(node->parameters);
        receive_twins(node->results);
        for (Region& inner : node->regions) narrow_region(inner, *node);
      } else if (node->op == Op::Next) {
        pass_twins(builder, node->operands, owner.parameters);
      } else if (node->op == Op::Exit && node->label != f_.body.label) {
        pass_twins(builder, node->operands, constructs_[node->label]->results);
      } else {
        narrow_node(builder, *node);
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
    if (node.op == Op::Check || node.op == Op::Fail) node.operands = operands;
    const auto is_still_real = [&](Value value) { return is_real(f_.type(value)); };
    if (!is_pure(node.op) || std::any_of(operands.begin(), operands.end(), is_still_real)) return;

    const Value result = node.result();
    const bool divides = node.op == Op::FloorDiv || node.op == Op::FloorMod;
    if (divides && (is_whole(result) || f_.type(result) == Type::Int64)) {
      narrow_division(builder, node, operands);
    } else if (is_whole(result)) {
      twins_[result.id] = compute_twin(builder, node.op, operands);
    } else if (!is_still_real(result) && node.op != Op::Unordered && node.op != Op::Reinterpret) {
      node.operands = operands;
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
      if (is_whole(node.result())) twins_[node.result().id] = builder.apply(node.op, operands);
      return;
    }
    const Value narrow = builder.apply(node.op, {builder.convert(operands[0], Type::Int32),
                                                 builder.convert(operands[1], Type::Int32)});
    if (is_whole(node.result())) twins_[node.result().id] = builder.convert(narrow, Type::Int64);
    node.op = Op::Convert;
    node.operands = {narrow};
  }

  Function& f_;
  const std::vector<Range> ranges_;
  Values twins_;
  std::vector<const Node*> constructs_;
};

}  // namespace

void narrow_reals(Function& function) { Narrower(function).run(); }

}  // namespace gk::passes
