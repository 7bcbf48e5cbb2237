#include "analysis/affine.h"

#include <algorithm>
#include <cstdlib>

namespace gk::array_passes {
namespace {

// Beyond these a value stands for itself, so nothing here overflows or grows without end.
constexpr std::int64_t kMaxFactor = std::int64_t{1} << 30;
constexpr std::size_t kMaxTerms = 6;

bool is_small(std::int64_t number) { return -kMaxFactor <= number && number <= kMaxFactor; }

bool is_small(const AffineForm& form) {
  return form.terms.size() <= kMaxTerms && is_small(form.constant) &&
         std::all_of(form.terms.begin(), form.terms.end(),
                     [](const auto& term) { return is_small(term.second); });
}

}  // namespace

AffineForm AffineForm::plus(const AffineForm& other, std::int64_t factor) const {
  AffineForm sum = *this;
  sum.constant += factor * other.constant;
  for (const auto& [value, multiple] : other.terms) {
    sum.terms[value] += factor * multiple;
    if (sum.terms[value] == 0) sum.terms.erase(value);
  }
  return sum;
}

AffineForm LinearForms::operator[](Value value) const {
  if (f_.is_constant(value) && is_small(f_[value].integer)) return {{}, f_[value].integer};
  const auto found = forms_.find(value.id);
  return found != forms_.end() ? found->second : AffineForm{{{value, 1}}, 0};
}

bool LinearForms::learn(const Node& node) {
  const Op op = node.op;
  if (op != Op::Add && op != Op::Sub && op != Op::Mul && op != Op::Neg && op != Op::Convert)
    return false;
  if (!is_integer(f_.type(node.result())) || !is_integer(f_.type(node.operands[0]))) return false;
  const AffineForm a = (*this)[node.operands.front()];
  const AffineForm b = (*this)[node.operands.back()];
  if (op == Op::Mul && !a.terms.empty() && !b.terms.empty()) return false;
  const AffineForm form = op == Op::Convert ? a
                          : op == Op::Neg   ? AffineForm{}.minus(a)
                          : op == Op::Add   ? a.plus(b)
                          : op == Op::Sub   ? a.minus(b)
                          : a.terms.empty() ? AffineForm{}.plus(b, a.constant)
                                            : AffineForm{}.plus(a, b.constant);
  if (!is_small(form)) return false;
  forms_[node.result().id] = form;
  if (op == Op::Convert) return a.constant != 0;
  if (op == Op::Neg) return !a.terms.empty() && a.terms.begin()->second < 0;
  return op != Op::Mul && (form.terms.size() < a.terms.size() + b.terms.size() ||
                           (a.constant != 0 && b.constant != 0));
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

}  // namespace gk::array_passes
