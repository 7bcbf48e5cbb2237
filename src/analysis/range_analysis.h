// Abstract interpretation of a function over ranges, learning from branches and checks.
#pragma once

#include <functional>
#include <vector>

#include "analysis/range.h"

namespace gk::passes {

// Shown each node that can be reached, with what is known there of its operands.
using RangeVisitor = std::function<void(ir::Node& node, const std::vector<Range>& operands)>;

// The range of each value where it is defined.
std::vector<Range> analyse_ranges(ir::Function& function, const RangeVisitor& visit = {});

}  // namespace gk::passes
