// Affine analysis of integers. `evaluate_affine` says once what each affine operation does, and
// each client supplies an arithmetic: the symbolic forms and the strides here, the strides across
// lanes in uniformity.cpp, and the run-time bounds in counted_loop.cpp.
#pragma once

#include <map>
#include <vector>

#include "analysis/def_use.h"
#include "ir/builder.h"
#include "ir/id_map.h"

namespace gk::passes {

// A `mul` is affine only if one of its operands is invariant, which is for the arithmetic to
// decide.
constexpr bool is_affine(ir::Op op) {
  using ir::Op;
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg || op == Op::Convert;
}

// Evaluates an affine operation over any type. `operand` gives the T of a value, and `apply` takes
// Add, Sub or Mul and two Ts.
template <class T, class Operand, class Apply>
T evaluate_affine(const ir::Node& node, const T& zero, const Operand& operand, const Apply& apply) {
  T first = operand(node.operands[0]);
  if (node.op == ir::Op::Convert) return first;
  if (node.op == ir::Op::Neg) return apply(ir::Op::Sub, zero, first);
  return apply(node.op, first, operand(node.operands[1]));
}

// A constant plus multiples of values. It shows what ranges cannot: that two lengths are equal, or
// that two iterations of a loop touch different elements.
struct AffineForm {
  using Term = std::pair<ir::Value, std::int64_t>;

  std::vector<Term> terms;  // In the order of their values. No multiple is 0.
  std::int64_t constant = 0;

  AffineForm plus(const AffineForm& other, std::int64_t factor = 1) const;
  AffineForm minus(const AffineForm& other) const { return plus(other, -1); }
  bool operator==(const AffineForm& other) const {
    return constant == other.constant && terms == other.terms;
  }
};

class AffineForms {
 public:
  explicit AffineForms(const ir::Function& function) : f_(function) {}

  // Nodes are shown to it in program order. Returns whether terms cancelled or constants merged.
  bool learn(const ir::Node& node);
  AffineForm operator[](ir::Value value) const;

 private:
  const ir::Function& f_;
  std::vector<AffineForm> forms_;
  ir::IdMap<int> positions_;  // Of each value's form.
};

// Builds the form as an i64.
ir::Value compute(ir::Builder& b, const AffineForm& form);

// How an integer changes from one iteration of a `parallel_for` to the next.
enum class Stride : std::uint8_t { None, Unit, Other };

// An estimate, for choosing a mapping: a subscript that is clamped or chosen keeps its stride.
class Strides {
 public:
  explicit Strides(const DefUse& def_use) : def_use_(def_use) {}

  // `index` is a parameter of the loop.
  Stride of(ir::Value value, ir::Value index);

 private:
  Stride of_result(const ir::Node& node, ir::Value value, ir::Value index);

  const DefUse& def_use_;
  std::map<std::pair<ir::Value, ir::Value>, Stride> known_;
};

}  // namespace gk::passes
