#include "passes/array/mean_extent.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "analysis/counted_loop.h"

namespace gk::array_passes {
namespace {

using ir::Op;

// Each launch evaluates the steps, so a long formula is given up.
constexpr std::size_t kMaxSteps = 48;

// In real numbers, with 0 and 1 for truth. Nothing for an operation that is not arithmetic.
std::optional<double> apply_to_reals(Op op, const double* x) {
  switch (op) {
    case Op::Add:
      return x[0] + x[1];
    case Op::Sub:
      return x[0] - x[1];
    case Op::Mul:
      return x[0] * x[1];
    case Op::FloorDiv:
      return x[1] != 0 ? std::floor(x[0] / x[1]) : 0;
    case Op::Neg:
      return -x[0];
    case Op::Abs:
      return std::abs(x[0]);
    case Op::Min:
      return std::min(x[0], x[1]);
    case Op::Max:
      return std::max(x[0], x[1]);
    case Op::Less:
      return x[0] < x[1] ? 1 : 0;
    case Op::LessEqual:
      return x[0] <= x[1] ? 1 : 0;
    case Op::Select:
      return x[0] != 0 ? x[1] : x[2];
    case Op::Convert:
      return x[0];
    default:
      return std::nullopt;
  }
}

class FormulaWriter {
 public:
  FormulaWriter(const ir::Function& task, const passes::DefUse& def_use)
      : f_(task), def_use_(def_use) {}

  MeanExtent run(ir::Value extent) { return write(extent) ? formula_ : MeanExtent{}; }

 private:
  // These return whether they could.
  bool add(const MeanExtent::Step& step) {
    formula_.steps.push_back(step);
    return formula_.steps.size() <= kMaxSteps;
  }

  bool add_constant(double constant) { return add({0, Op::Add, -1, constant}); }

  bool write(ir::Value value) {
    if (++visited_ > kMaxSteps || ir::is_real(f_.type(value))) return false;
    if (f_.is_constant(value)) return add_constant(static_cast<double>(f_[value].integer));
    const ir::Node* node = def_use_.definition(value);
    if (node == nullptr) return write_parameter(value);
    if (const ir::Value trips = trip_count_of_index(*node, value))
      return write(trips) && add_constant(2) && add({2, Op::FloorDiv});
    constexpr std::array<double, 3> kAny{};
    return apply_to_reals(node->op, kAny.data()) &&
           std::all_of(node->operands.begin(), node->operands.end(),
                       [&](ir::Value operand) { return write(operand); }) &&
           add({static_cast<int>(node->operands.size()), node->op});
  }

  bool write_parameter(ir::Value value) {
    const auto found =
        std::find_if(f_.parameters.begin(), f_.parameters.end(),
                     [&](const ir::Parameter& given) { return given.value == value; });
    return found != f_.parameters.end() && f_.type(value) == ir::Type::Int64 &&
           add({0, Op::Add, static_cast<int>(found - f_.parameters.begin())});
  }

  // No value unless `index` counts the iterations of `loop`.
  static ir::Value trip_count_of_index(const ir::Node& loop, ir::Value index) {
    for (std::size_t k = 0; k < loop.parameters.size(); ++k) {
      if (loop.parameters[k] != index) continue;
      if (loop.op == Op::ParallelFor && k < loop.operands.size()) return loop.operands[k];
      if (loop.op == Op::Loop && k == 0) return passes::max_trip_count(loop);
    }
    return {};
  }

  const ir::Function& f_;
  const passes::DefUse& def_use_;
  MeanExtent formula_;
  std::size_t visited_ = 0;
};

}  // namespace

double MeanExtent::evaluate(const std::uint64_t* arguments) const {
  std::array<double, kMaxSteps> stack{};
  double* top = stack.data();
  for (const Step& step : steps) {
    top -= step.operands;
    if (step.operands > 0) {
      *top = apply_to_reals(step.op, top).value_or(0);
    } else {
      *top = step.parameter >= 0
                 ? static_cast<double>(static_cast<std::int64_t>(arguments[step.parameter]))
                 : step.constant;
    }
    ++top;
  }
  return std::max(stack[0], 0.0);
}

MeanExtent find_mean_extent(const ir::Function& task, const passes::DefUse& def_use,
                            ir::Value extent) {
  return FormulaWriter(task, def_use).run(extent);
}

}  // namespace gk::array_passes
