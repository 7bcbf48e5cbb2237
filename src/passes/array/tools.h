// The names by which build_kernel.cpp, schedule.cpp and host_calls.h know the analyses.
#pragma once

#include <functional>

#include "analysis/cost.h"
#include "analysis/counted_loop.h"
#include "passes/array/parallel_for.h"

namespace gk::array_passes {

inline double own_cost(const Function& f, const Node& node) {
  return passes::op_cost(f, node).work;
}
inline double round_cost(const Function& f, const Node& loop) {
  return passes::iteration_cost(f, loop);
}
inline Value most_rounds(const Node& loop) { return passes::max_trip_count(loop); }

}  // namespace gk::array_passes
