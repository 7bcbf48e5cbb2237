// Histograms on a GPU. Blocks keep bins in shared memory. Each function writes the host code and
// the kernels that fill a grouping's totals, and chooses its cuts from the sizes alone.
#pragma once

#include "passes/array/grouping.h"

namespace gk::array_passes {

// For an exact grouping, by integer atomics.
void write_atomic_histogram(Builder& b, const Grouping& grouping);

// For any grouping, in an order that does not depend on how the threads are scheduled.
void write_ordered_histogram(Builder& b, const Grouping& grouping);

}  // namespace gk::array_passes
