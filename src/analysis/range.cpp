#include "analysis/range.h"

#include <algorithm>
#include <cmath>

#include "ir/arrays.h"

namespace gk::passes {
namespace {

using ir::Op;
using ir::Type;

constexpr double kExact = 0x1p53;  // Up to here, doubles hold every integer.

constexpr auto kLongest = static_cast<double>(ir::kMaxLength);

bool is_unbounded(const Range& a) { return std::isinf(a.low) || std::isinf(a.high); }
bool has_zero(const Range& a) { return a.low <= 0 && 0 <= a.high; }
double magnitude(const Range& a) { return std::max(-a.low, a.high); }
Range negated(const Range& a) { return {-a.high, -a.low, a.integral, a.nan}; }
Range decided(bool always, bool never) {
  return always ? Range::truth(true) : never ? Range::truth(false) : Range::of(0, 1);
}

// For an operation that is monotone in each operand. So is rounding, which makes this exact.
template <class Operation>
Range corners(const Range& a, const Range& b, bool may_be_invalid, Operation operation) {
  Range result{kInfinity, -kInfinity, a.integral && b.integral, a.nan || b.nan || may_be_invalid};
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high}) {
      const double corner = operation(x, y);
      if (std::isnan(corner)) return {-kInfinity, kInfinity, result.integral, true};
      result.low = std::min(result.low, corner);
      result.high = std::max(result.high, corner);
    }
  }
  return result;
}

Range sum(const Range& a, const Range& b) { return corners(a, b, false, std::plus<>()); }

Range product(const Range& a, const Range& b) {
  const bool invalid = (has_zero(a) && is_unbounded(b)) || (has_zero(b) && is_unbounded(a));
  return corners(a, b, invalid, std::multiplies<>());
}

Range quotient(const Range& a, const Range& b) {
  if (has_zero(b)) return Range::all(Type::Double);
  Range result = corners(a, b, false, std::divides<>());
  result.integral = false;
  return result;
}

Range rounded(const Range& a, double (*round)(double)) {
  return {round(a.low), round(a.high), true, a.nan};
}

Range floor_division(Op op, const Range& a, const Range& b, Type type) {
  const bool exact = a.integral && b.integral && a.is_within(kExact) && b.is_within(kExact);
  if (ir::is_real(type) && (!exact || has_zero(b))) return Range::all(type);
  if (op == Op::FloorMod) return Range::of(std::min(0.0, b.low + 1), std::max(0.0, b.high - 1));
  if (!exact || has_zero(b)) return Range::of(-magnitude(a), magnitude(a));
  return rounded(quotient(a, b), std::floor);
}

Range bitwise(Op op, const Range& a, const Range& b, Type type) {
  if (type == Type::Bool) {
    if (op == Op::And) return Range::of(std::min(a.low, b.low), std::min(a.high, b.high));
    if (op == Op::Or) return Range::of(std::max(a.low, b.low), std::max(a.high, b.high));
    return a.is_single() && b.is_single() ? Range::truth(a.low != b.low) : Range::of(0, 1);
  }
  if (op == Op::And && (a.low >= 0 || b.low >= 0)) {
    return Range::of(0, std::min(a.low >= 0 ? a.high : kInfinity, b.low >= 0 ? b.high : kInfinity));
  }
  return a.low >= 0 && b.low >= 0 ? Range::of(0, a.high + b.high) : Range::all(type);
}

Range comparison(Op op, const Range& a, const Range& b, Type type) {
  const bool numbers = !a.nan && !b.nan;
  const auto overflows = [&](const Range& result) {
    return decided(false, result.is_within(type == Type::Int32 ? 0x1p31 - 1 : 0x1.fp62));
  };
  switch (op) {
    case Op::Equal:
      return decided(a.is_single() && b.is_single() && a.low == b.low,
                     a.high < b.low || b.high < a.low);
    case Op::Less:
      return decided(numbers && a.high < b.low, a.low >= b.high);
    case Op::LessEqual:
      return decided(numbers && a.high <= b.low, a.low > b.high);
    case Op::Unordered:
      return decided(false, numbers);
    case Op::Within:
      return decided(a.low >= 1 && a.high <= b.low, a.high < 1 || a.low > b.high);
    case Op::AddOverflows:
      return overflows(sum(a, b));
    case Op::SubOverflows:
      return overflows(sum(a, negated(b)));
    default:
      return overflows(product(a, b));
  }
}

Range geometry(const ir::Function& function, const ir::Node& node) {
  const double largest =
      function.block_size
          ? static_cast<double>((*function.block_size)[node.get<ir::GeometryQuery>().axis])
          : 1024;
  const double smallest = function.block_size ? largest : 1;
  const double blocks = std::ceil(static_cast<double>(function.max_threads) / smallest);
  switch (node.get<ir::GeometryQuery>().which) {
    case ir::Geometry::ThreadIndex:
      return Range::of(0, largest - 1);
    case ir::Geometry::BlockSize:
      return Range::of(smallest, largest);
    case ir::Geometry::BlockIndex:
      return Range::of(0, std::min(blocks, 0x1p31 - 1) - 1);
    default:
      return Range::of(1, blocks);
  }
}

Range arithmetic(Op op, const std::vector<Range>& in, Type type) {
  const Range& a = in.front();
  const Range& b = in.back();
  switch (op) {
    case Op::Add:
      return sum(a, b);
    case Op::Sub:
      return sum(a, negated(b));
    case Op::Mul:
      return product(a, b);
    case Op::Offset:
      return Range::of(0, std::clamp(sum(a, product(in[1], b)).high, 0.0, kLongest));
    case Op::Div:
      return quotient(a, b);
    case Op::FloorDiv:
    case Op::FloorMod:
      return floor_division(op, a, b, type);
    case Op::Neg:
      return negated(a);
    case Op::Abs:
      return {std::max({0.0, a.low, -a.high}), magnitude(a), a.integral, a.nan};
    case Op::Min:
      return {std::min(a.low, b.low), b.nan ? a.high : std::min(a.high, b.high),
              a.integral && b.integral, a.nan};
    case Op::Max:
      return negated(arithmetic(Op::Min, {negated(a), negated(b)}, type));
    case Op::Floor:
      return rounded(a, std::floor);
    case Op::Ceil:
      return rounded(a, std::ceil);
    case Op::Trunc:
      return rounded(a, std::trunc);
    case Op::Round:
      return rounded(a, std::nearbyint);
    case Op::And:
    case Op::Or:
    case Op::Xor:
      return bitwise(op, a, b, type);
    case Op::Not:
      return type == Type::Bool ? Range::of(1 - a.high, 1 - a.low) : Range::all(type);
    case Op::CountBits:
      return Range::of(0, 8 * ir::size_in_bytes(type));
    case Op::ShiftRight:
      if (a.low < 0) return Range::all(type);
      return Range::of(0, b.is_single() && b.low >= 0 && b.low < 8 * ir::size_in_bytes(type)
                              ? std::ldexp(a.high, -static_cast<int>(b.low))
                              : a.high);
    case Op::Convert:
      return ir::is_real(type) ? a : rounded(a, std::trunc);
    default:
      return Range::all(type);
  }
}

}  // namespace

Range Range::all(Type type) {
  switch (type) {
    case Type::Bool:
      return of(0, 1);
    case Type::Byte:
      return of(0, 255);
    case Type::Int32:
      return of(-0x1p31, 0x1p31 - 1);
    case Type::Int64:
      return of(-0x1p63, 0x1p63);
    default:
      return {-kInfinity, kInfinity, false, true};
  }
}

Range Range::constant(const ir::ValueInfo& info) {
  const double value = ir::is_real(info.type) ? info.real : static_cast<double>(info.integer);
  if (std::isnan(value)) return {kInfinity, -kInfinity, true, true};
  return fit({value, value, value == std::floor(value), false}, info.type);
}

Range join(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.integral && b.integral,
          a.nan || b.nan};
}

Range widen(const Range& old, const Range& added, Type type) {
  const auto step_above = [](double bound) {
    // Just above the sizes that a launch checks, and the largest R integer.
    for (const double step : {-1.0, 0.0, 1.0, 0x1p27, 0x1p31 - 1, 0x1p49}) {
      if (bound <= step) return step;
    }
    return kInfinity;
  };
  Range result = join(old, added);
  if (old.low > old.high) return result;
  if (result.high > old.high) result.high = step_above(result.high);
  if (result.low < old.low) result.low = -step_above(-result.low);
  return fit(result, type);
}

Range fit(Range range, Type type) {
  if (type == Type::Double) return range;
  if (type == Type::Float) {
    return {static_cast<float>(range.low), static_cast<float>(range.high), range.integral,
            range.nan};
  }
  const Range all = Range::all(type);
  if (range.low > range.high) return all;
  if (type == Type::Bool && range.integral && range.low >= 0 && range.high <= 1)
    return Range::of(range.low, range.high);
  // A bound that doubles may have rounded moves outward, to a power of two.
  const auto upper = [](double bound) {
    if (std::abs(bound) < kExact || std::isinf(bound)) return std::floor(bound);
    return bound < 0 ? -kExact / 2 : std::exp2(std::ceil(std::log2(bound) + 0x1p-20));
  };
  return Range::of(std::clamp(-upper(-range.low), all.low, all.high),
                   std::clamp(upper(range.high), all.low, all.high));
}

Range evaluate(const ir::Function& function, const ir::Node& node,
               const std::vector<Range>& operands) {
  const Type type = function.type(node.result());
  if (node.op == Op::Count) return Range::of(0, kLongest);
  if (!ir::is_pure(node.op) || type == Type::Pointer || node.op == Op::Index)
    return Range::all(type);
  if (node.op == Op::Lane) return Range::of(0, ir::kWarpSize - 1);
  if (node.op == Op::Capacity) {
    const auto capacity =
        static_cast<double>(function.scratch[node.get<ir::ScratchId>().index].capacity);
    return capacity > 0 ? Range::of(capacity, capacity) : Range::all(type);
  }
  if (node.op == Op::Geometry) return fit(geometry(function, node), type);
  if (node.op == Op::Select) {
    if (operands[0].is_single()) return operands[operands[0].is(true) ? 1 : 2];
    return join(operands[1], operands[2]);
  }
  // An operand that is never a number says nothing of the result.
  const auto has_no_number = [](const Range& range) { return range.low > range.high; };
  if (const auto found = std::find_if(operands.begin(), operands.end(), has_no_number);
      found != operands.end()) {
    std::vector<Range> widened = operands;
    const auto k = found - operands.begin();
    widened[k] = Range::all(function.type(node.operands[k]));
    return evaluate(function, node, widened);
  }
  if (ir::info(node.op).signature == ir::Signature::Compare) {
    return comparison(node.op, operands[0], operands[1], function.type(node.operands[0]));
  }
  const Range result = fit(arithmetic(node.op, operands, type), type);
  // Relaxed arithmetic may round otherwise, but is still exact on small integers.
  const bool is_exact = result.integral && result.is_within(0x1p24);
  const bool is_relaxed = function.fast_math && ir::is_real(type) && !is_exact &&
                          (!result.integral || type == Type::Float);
  return is_relaxed ? Range::all(type) : result;
}

}  // namespace gk::passes
