#include "passes/array/lift_constants.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace gk::array_passes {
namespace {

bool is_parameter(const ir::Function& kernel, ir::Value value) {
  return std::any_of(kernel.parameters.begin(), kernel.parameters.end(),
                     [&](const ir::Parameter& parameter) { return parameter.value == value; });
}

// Whether the operation costs the same if this operand is not known at compile time.
bool is_worth_lifting(const ir::Function& kernel, const ir::Node& node, std::size_t operand) {
  using ir::Op;
  const ir::Value value = node.operands[operand];
  if (!kernel.is_constant(value)) return false;
  // Comparisons keep their constants, which LLVM uses to simplify conditions.
  const bool is_plain = node.op == Op::Add || node.op == Op::Sub || node.op == Op::Mul;
  // Elsewhere an integer may become part of an address. Here, as in the start of column k of a
  // matrix, the result is worked out once.
  if (kernel.type(value) == ir::Type::Int64)
    return is_plain && kernel[value].integer > 1 &&
           is_parameter(kernel, node.operands[1 - operand]);
  if (kernel.type(value) != ir::Type::Double) return false;
  const double size = std::abs(kernel[value].real);
  if (!std::isfinite(size) || size == 0 || size == 1) return false;
  // A division by a power of two becomes a multiplication.
  if (int exponent = 0; node.op == Op::Div)
    return operand == 0 || std::frexp(size, &exponent) != 0.5;
  return is_plain;
}

std::uint64_t bits_of(const ir::ValueInfo& constant) {
  auto bits = static_cast<std::uint64_t>(constant.integer);
  if (constant.type == ir::Type::Double) std::memcpy(&bits, &constant.real, sizeof bits);
  return bits;
}

}  // namespace

std::vector<std::uint64_t> lift_constants(ir::Function& kernel) {
  // A kernel with more than this is mostly the coefficients of some formula, which never differ.
  constexpr std::size_t kMaxLifted = 8;
  if (kernel.fast_math) return {};  // LLVM may then combine constants.
  std::vector<std::uint64_t> arguments;
  std::map<ir::Value, ir::Value> parameters;
  ir::walk(kernel.body, [&](ir::Node& node) {
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (!is_worth_lifting(kernel, node, k)) continue;
      ir::Value& operand = node.operands[k];
      if (parameters.count(operand) == 0) {
        if (arguments.size() == kMaxLifted) continue;
        arguments.push_back(bits_of(kernel[operand]));
        ir::Parameter& parameter = kernel.parameters.emplace_back();
        parameter.name = ".constant" + std::to_string(arguments.size());
        parameter.value = parameters[operand] = kernel.add_value(kernel.type(operand));
      }
      operand = parameters[operand];
    }
  });
  return arguments;
}

}  // namespace gk::array_passes
