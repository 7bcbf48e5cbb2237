// Which kernels a run of the host code is likely to need, so that they can be compiled together.
#pragma once

#include "passes/array/plan.h"

namespace gk::array_passes {

struct PredictedLaunch {
  std::size_t task;
  Schedule schedule;
};

// For a run on the CPU with these arguments, whose pointers are ignored. A wrong prediction costs
// only compile time: a launch always chooses its own schedule.
std::vector<PredictedLaunch> predict_launches(const Plan& plan, const std::uint64_t* arguments,
                                              std::optional<Mapping> forced);

}  // namespace gk::array_passes
