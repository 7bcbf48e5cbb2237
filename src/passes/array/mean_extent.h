// An estimate for an inner loop whose trip count depends on the indices of the loops around it, as
// in a triangular nest or a moving window: its value when each of those loops is half way through.
#pragma once

#include <vector>

#include "analysis/def_use.h"

namespace gk::array_passes {

// Integer arithmetic on a task's parameters, in postfix order.
struct MeanExtent {
  struct Step {
    int operands = 0;  // With none, it is a parameter, or else the constant.
    ir::Op op = ir::Op::Add;
    int parameter = -1;
    double constant = 0;
  };

  double evaluate(const std::uint64_t* arguments) const;

  std::vector<Step> steps;  // Empty if the extent depends on more than that, such as the data.
};

// `def_use` is of the task's code.
MeanExtent find_mean_extent(const ir::Function& task, const passes::DefUse& def_use,
                            ir::Value extent);

}  // namespace gk::array_passes
