// The cost model: rough cycles for one scalar thread on a current x86 core.
#pragma once

#include "ir/ir.h"

namespace gk::passes {

struct OpCost {
  // For deciding what to recompute, fuse and share among threads. Integer arithmetic is nearly free
  // here, since it is mostly addressing, which later passes fold away.
  double work;
  // For optimised scalar code, in which every operation that is left takes a slot.
  double issue;
};

// Of the node alone.
OpCost op_cost(const ir::Function& function, const ir::Node& node);

// Whether it needs a GPU's units for double precision, of which some cards have very few.
bool computes_with_doubles(const ir::Function& function, const ir::Node& node);

// A loop counts as this much work, whatever its trip count.
inline constexpr double kCostOfALoop = 1000;

// The work of the node and of all within it.
double cost(const ir::Function& function, const ir::Node& node);
// The work of one iteration of a loop.
double iteration_cost(const ir::Function& function, const ir::Node& loop);

}  // namespace gk::passes
