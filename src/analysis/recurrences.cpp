#include "analysis/recurrences.h"

#include <algorithm>
#include <map>

#include "analysis/affine.h"
#include "analysis/effects.h"
#include "ir/rewrite.h"

namespace gk::passes {
namespace {

using namespace ir;

// The coefficient of each product of values. Unsigned numbers wrap, as offsets do.
using Polynomial = std::map<Values, std::uint64_t>;

Polynomial combine(Op op, const Polynomial& a, const Polynomial& b) {
  Polynomial result = op == Op::Mul ? Polynomial{} : a;
  for (const auto& [factors, coefficient] : b) {
    if (op != Op::Mul) {
      result[factors] += op == Op::Add ? coefficient : -coefficient;
      continue;
    }
    for (const auto& [others, multiple] : a) {
      Values product;
      std::merge(factors.begin(), factors.end(), others.begin(), others.end(),
                 std::back_inserter(product));
      result[product] += coefficient * multiple;
    }
  }
  for (auto term = result.begin(); term != result.end();)
    term = term->second == 0 ? result.erase(term) : std::next(term);
  return result;
}

// An offset in terms of the loop's counter, which is first advanced by `ahead`.
class Expander {
 public:
  Expander(const Function& f, const DefUse& def_use, const CountedLoop& counted, std::int64_t ahead)
      : f_(f), def_use_(def_use), counted_(counted), ahead_(ahead) {}

  Polynomial operator()(Value value) {
    if (const auto assumed = counted_.assumptions().find(value);
        assumed != counted_.assumptions().end())
      value = assumed->second;
    if (f_.is_constant(value)) return number(f_[value].integer);
    Polynomial itself = {{{value}, 1}};
    if (value == counted_.counter()) return combine(Op::Add, itself, number(ahead_));
    const Node* node = def_use_.definition(value);
    if (node == nullptr || !is_affine(node->op) || !is_integer(f_.type(node->operands[0])) ||
        (counted_.is_invariant(value) && --budget_ < 0))
      return itself;
    return evaluate_affine(
        *node, Polynomial{}, [&](Value operand) { return (*this)(operand); }, combine);
  }

 private:
  static Polynomial number(std::int64_t constant) {
    return constant == 0 ? Polynomial{} : Polynomial{{{}, static_cast<std::uint64_t>(constant)}};
  }

  const Function& f_;
  const DefUse& def_use_;
  const CountedLoop& counted_;
  const std::int64_t ahead_;
  int budget_ = 12;  // For invariants, which may be long formulas.
};

// Whether nothing else in the loop can write to the store's array.
bool is_only_writer(const DefUse& def_use, const Node& loop, const CountedLoop& counted,
                    const Node& store) {
  const auto is_whole_array = [&](Value pointer) {
    return counted.is_invariant(pointer) && def_use.definition(pointer, Op::Advance) == nullptr;
  };
  return is_whole_array(store.operands[0]) && !contains(loop, [&](const Node& node) {
           if (node.op != Op::Store) return node.op == Op::Call || node.op == Op::Atomic;
           return &node != &store &&
                  (node.operands[0] == store.operands[0] || !is_whole_array(node.operands[0]));
         });
}

}  // namespace

std::vector<Recurrence> find_recurrences(const Function& function, const DefUse& def_use,
                                         Node& loop, const CountedLoop& counted) {
  const auto may_leave = [&](const Node& node) {
    return node.op == Op::Fail || (node.op == Op::Check && !function.equals(node.operands[0], 1));
  };
  std::vector<Recurrence> found;
  std::vector<Node*> loads;
  bool is_guarded = false;
  bool is_reached = true;
  for (Node& node : loop.regions[0]) {
    if (node.op == Op::Load && is_guarded && is_reached && counted.is_linear(node.operands[1]))
      loads.push_back(&node);
    if (&node == counted.guard()) {
      is_guarded = true;
    } else if (contains(node, may_leave) || effects_of(node).escapes) {
      is_reached = false;
    }
    if (node.op != Op::Store || !counted.is_linear(node.operands[1]) ||
        !is_only_writer(def_use, loop, counted, node))
      continue;
    const Polynomial stored = Expander(function, def_use, counted, 0)(node.operands[1]);
    for (Node* load : loads) {
      if (load->operands[0] == node.operands[0] &&
          function.type(load->result()) == function.type(node.operands[2]) &&
          Expander(function, def_use, counted, counted.step())(load->operands[1]) == stored)
        found.push_back({load, &node});
    }
  }
  return found;
}

}  // namespace gk::passes
