// Integer narrowing, for a GPU, where an operation on 64 bits takes two instructions or more, and
// two registers. What ranges show to fit in 32 bits is computed in 32.
//
//   %j: i64 = min %i, %n                %j32: i32 = min %i32, %n32
//   %c = lt %j, %m              =>      %c = lt %j32, %m32
//   %k: i64 = mul %j, %m                %k: i64 = mul_low %j, %m       one widening multiplication
//
// The wide values that it replaces are left unused, for remove_dead_code.
#include <algorithm>

#include "analysis/def_use.h"
#include "analysis/range_analysis.h"
#include "ir/builder.h"
#include "ir/id_map.h"
#include "ir/interrupt.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// It leaves out the least i32, so that `neg` and `abs` fit too.
bool fits(const Range& range) { return range.is_within(0x1p31 - 1); }

// Whether it gives the same number in any type that holds its operands and its result.
bool is_independent_of_width(Op op) {
  constexpr std::array kOpsOfAnyWidth = {
      Op::Add,    Op::Sub,   Op::Mul,  Op::FloorDiv,  Op::FloorMod, Op::Neg,
      Op::Abs,    Op::Min,   Op::Max,  Op::And,       Op::Or,       Op::Xor,
      Op::Select, Op::Equal, Op::Less, Op::LessEqual, Op::Within};
  return std::find(kOpsOfAnyWidth.begin(), kOpsOfAnyWidth.end(), op) != kOpsOfAnyWidth.end();
}

class IntegerNarrower {
 public:
  explicit IntegerNarrower(Function& function)
      : f_(function),
        ranges_(analyse_ranges(function, [&](const Node& node, const std::vector<Range>& operands) {
          note_operands(node, operands);
        })) {}

  void narrow_region(Region& region) {
    poll();
    for (auto node = region.begin(); node != region.end(); ++node) {
      Builder b(f_, region, node);
      if (node->op == Op::Loop) {
        narrow_loop(b, *node);
      } else if (is_pure(node->op)) {
        narrow_node(b, *node);
      } else {
        for (Region& inner : node->regions) narrow_region(inner);
      }
    }
  }

 private:
  bool is_wide(Value value) const { return f_.type(value) == Type::Int64; }

  void note_operands(const Node& node, const std::vector<Range>& operands) {
    if (node.op == Op::Advance) strides_.insert(node.operands[1].id);
    if (!is_pure(node.op) || operands.empty() || !is_wide(node.operands.back())) return;
    if (std::all_of(operands.begin(), operands.end(), fits)) of_small_.insert(node.result().id);
    const auto is_word = [](const Range& range) {
      return range.low >= 0 && range.is_within(0x1p32 - 1);
    };
    if (std::all_of(operands.begin(), operands.end(), is_word)) of_words_.insert(node.result().id);
  }

  Value narrow(Builder& b, Value value) const {
    if (!is_wide(value)) return value;
    const Value* known = narrow_.find(value.id);
    return known != nullptr ? *known : b.convert(value, Type::Int32);
  }

  void narrow_loop(Builder& before, Node& loop) {
    Region& body = loop.regions[0];
    const auto first = body.begin();
    std::vector<std::size_t> narrowed;
    for (std::size_t k = 0; k < loop.parameters.size(); ++k) {
      const Value wide = loop.parameters[k];
      if (!is_wide(wide) || !fits(ranges_[wide.id])) continue;
      narrowed.push_back(k);
      loop.operands[k] = narrow(before, loop.operands[k]);
      loop.parameters[k] = f_.add_value(Type::Int32);
      Builder(f_, body, first).insert(Op::Convert, {loop.parameters[k]}).results = {wide};
    }
    narrow_region(body);
    Node* next = next_of(loop);
    if (next == nullptr) return;
    Builder last(f_, body, std::prev(body.end()));
    for (const std::size_t k : narrowed) next->operands[k] = narrow(last, next->operands[k]);
  }

  void narrow_node(Builder& b, Node& node) {
    const Value result = node.result();
    if (node.op == Op::Convert) return narrow_conversion(b, node);
    const bool stays_small =
        of_small_.contains(result.id) && fits(ranges_[result.id]) && !strides_.contains(result.id);
    if (!stays_small || !is_independent_of_width(node.op)) {
      if (node.op == Op::Mul && of_words_.contains(result.id) && !has_constant(node))
        node.become(Op::MulLow);
      return;
    }
    Values operands = node.operands;
    for (Value& operand : operands) operand = narrow(b, operand);
    if (!is_wide(result)) {
      node.operands = operands;
      return;
    }
    const Value small = narrow_[result.id] = b.apply(node.op, operands);
    // In an address, a constant that is added in 64 bits costs nothing.
    if ((node.op == Op::Add || node.op == Op::Sub) && has_constant(node)) return;
    node.become(Op::Convert);
    node.operands = {small};
  }

  void narrow_conversion(Builder& b, Node& node) {
    Value& source = node.operands[0];
    if (is_wide(node.result()) && f_.type(source) == Type::Int32)
      narrow_[node.result().id] = source;
    if (of_small_.contains(node.result().id) && !is_wide(node.result())) source = narrow(b, source);
  }

  bool has_constant(const Node& node) const {
    return f_.is_constant(node.operands[0]) || f_.is_constant(node.operands[1]);
  }

  Function& f_;
  // The results of the nodes whose operands all fit an i32, and all fit 32 bits without a sign.
  IdSet of_small_;
  IdSet of_words_;
  // What pointers advance by. A widening multiplication and an addition are one instruction.
  IdSet strides_;
  const std::vector<Range> ranges_;
  IdMap<Value> narrow_;  // The i32 that equals each i64.
};

}  // namespace

void narrow_integers(Function& function) {
  IntegerNarrower(function).narrow_region(function.body.regions[0]);
}

}  // namespace gk::passes
