#include "analysis/affine.h"

#include <algorithm>
#include <cstdlib>

#include "ir/structured.h"

namespace gk::passes {
namespace {

using namespace ir;

// Beyond these a value stands for itself, so nothing here overflows or grows without end.
constexpr std::int64_t kMaxFactor = std::int64_t{1} << 30;
constexpr std::size_t kMaxTerms = 6;

bool is_small(std::int64_t number) { return -kMaxFactor <= number && number <= kMaxFactor; }

bool is_small(const AffineForm& form) {
  return form.terms.size() <= kMaxTerms && is_small(form.constant) &&
         std::all_of(form.terms.begin(), form.terms.end(),
                     [](const auto& term) { return is_small(term.second); });
}

AffineForm combine_forms(Op op, const AffineForm& a, const AffineForm& b) {
  if (op != Op::Mul) return a.plus(b, op == Op::Add ? 1 : -1);
  return a.terms.empty() ? AffineForm{}.plus(b, a.constant) : AffineForm{}.plus(a, b.constant);
}

Stride combine_strides(Op op, Stride a, Stride b) {
  const Stride greater = std::max(a, b);
  return op == Op::Mul && greater != Stride::None ? Stride::Other : greater;
}

}  // namespace

AffineForm AffineForm::plus(const AffineForm& other, std::int64_t factor) const {
  AffineForm sum{terms, constant + factor * other.constant};
  for (const auto& [value, multiple] : other.terms) {
    auto term =
        std::lower_bound(sum.terms.begin(), sum.terms.end(), value,
                         [](const Term& known, Value sought) { return known.first < sought; });
    if (term == sum.terms.end() || term->first != value) term = sum.terms.insert(term, {value, 0});
    term->second += factor * multiple;
    if (term->second == 0) sum.terms.erase(term);
  }
  return sum;
}

AffineForm AffineForms::operator[](Value value) const {
  if (f_.is_constant(value) && is_small(f_[value].integer)) return {{}, f_[value].integer};
  const int* position = positions_.find(value.id);
  return position != nullptr ? forms_[*position] : AffineForm{{{value, 1}}, 0};
}

bool AffineForms::learn(const Node& node) {
  const Op op = node.op;
  if (!is_affine(op) || !is_integer(f_.type(node.result())) ||
      !is_integer(f_.type(node.operands[0])))
    return false;
  const AffineForm a = (*this)[node.operands.front()];
  const AffineForm b = (*this)[node.operands.back()];
  if (op == Op::Mul && !a.terms.empty() && !b.terms.empty()) return false;
  const auto operand = [&](Value value) -> const AffineForm& {
    return value == node.operands[0] ? a : b;
  };
  AffineForm form = evaluate_affine(node, AffineForm{}, operand, combine_forms);
  if (!is_small(form)) return false;
  const bool has_cancelled = form.terms.size() < a.terms.size() + b.terms.size();
  positions_[node.result().id] = static_cast<int>(forms_.size());
  forms_.push_back(std::move(form));
  if (op == Op::Convert) return a.constant != 0;
  if (op == Op::Neg) return !a.terms.empty() && a.terms.front().second < 0;
  return op != Op::Mul && (has_cancelled || (a.constant != 0 && b.constant != 0));
}

Value compute(Builder& b, const AffineForm& form) {
  Value sum = i64(b, 0);
  for (const bool adds : {true, false}) {
    for (const auto& [value, multiple] : form.terms) {
      if ((multiple > 0) != adds) continue;
      const Value term = b.mul(b.convert(value, Type::Int64), i64(b, std::abs(multiple)));
      sum = adds ? b.add(sum, term) : b.sub(sum, term);
    }
  }
  return b.add(sum, i64(b, form.constant));
}

Stride Strides::of(Value value, Value index) {
  const Node* node = def_use_.definition(value);
  if (value == index) return Stride::Unit;
  if (node == nullptr || node->op == Op::ParallelFor) return Stride::None;
  // A value that comes back to itself through a loop finds this entry.
  const auto [entry, is_new] = known_.try_emplace({value, index}, Stride::None);
  if (is_new) entry->second = of_result(*node, value, index);
  return entry->second;
}

Stride Strides::of_result(const Node& node, Value value, Value index) {
  const auto operand = [&](Value source) { return of(source, index); };
  if (is_affine(node.op)) return evaluate_affine(node, Stride::None, operand, combine_strides);
  std::vector<Stride> strides;
  for (const Value source : def_use_.sources(value)) strides.push_back(operand(source));
  const auto greatest_from = [&](int first) {
    return *std::max_element(strides.begin() + first, strides.end());
  };
  if (strides.empty() || greatest_from(0) == Stride::None) return Stride::None;
  if (node.op == Op::Offset) return greatest_from(1) == Stride::None ? strides[0] : Stride::Other;
  if (node.op == Op::Select) return greatest_from(1);
  return is_construct(node.op) || node.op == Op::Min || node.op == Op::Max ? greatest_from(0)
                                                                           : Stride::Other;
}

}  // namespace gk::passes
