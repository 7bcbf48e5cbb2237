// The interval domain: the numbers that a value may hold, and the transfer function of each
// operation.
#pragma once

#include <limits>
#include <vector>

#include "ir/ir.h"

namespace gk::passes {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Bools are 0 and 1. The default is the empty set: nothing has reached the value yet.
struct Range {
  double low = kInfinity;
  double high = -kInfinity;
  bool integral = true;  // Infinities count as integral.
  bool nan = false;

  static Range of(double low, double high) { return {low, high, true, false}; }
  static Range truth(bool value) { return value ? of(1, 1) : of(0, 0); }
  static Range all(ir::Type type);
  static Range constant(const ir::ValueInfo& info);

  bool is_empty() const { return low > high && !nan; }
  bool is_single() const { return low == high && !nan; }
  bool is(bool value) const { return is_single() && (low != 0) == value; }
  // Every member is a number of at most this magnitude.
  bool is_within(double limit) const {
    return !nan && -limit <= low && low <= high && high <= limit;
  }
  bool operator==(const Range& other) const {
    return low == other.low && high == other.high && integral == other.integral && nan == other.nan;
  }
};

Range join(const Range& a, const Range& b);

// Widening: the result contains both, and can be widened only a few times more.
Range widen(const Range& old, const Range& added, ir::Type type);

// Turns bounds that were computed in doubles into bounds that hold for a value of the type.
Range fit(Range range, ir::Type type);

// The result of a node that holds no regions, from the ranges of its operands.
Range evaluate(const ir::Function& function, const ir::Node& node,
               const std::vector<Range>& operands);

}  // namespace gk::passes
