// Makes a launch into work for a stream or a graph.
#pragma once

#include "driver.h"

namespace ptxsim {

// 0 if a block does not fit.
uint32_t blocks_per_multiprocessor(const Kernel& kernel, uint64_t threads, uint64_t dynamic_shared);

// Checks the shape, copies the parameters, and reserves local memory.
Work kernel_work(Context& context, Handle function, const Shape& shape, void** pointers,
                 void** extra);

}  // namespace ptxsim
