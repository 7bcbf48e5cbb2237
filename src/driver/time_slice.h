// A GPU's kernel cannot be interrupted, and one that drives a display is killed after a few
// seconds. So long work goes in launches that should each take about this long.
#pragma once

#include <chrono>

namespace gk {

inline constexpr std::chrono::milliseconds kTimeSlice{100};

}  // namespace gk
