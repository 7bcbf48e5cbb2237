// Sorting and selection on a GPU, by the kernels of inst/prelude/kernels. The host never waits for
// one step before it launches the next. library.h describes the operands.
#pragma once

#include "ir/type.h"
#include "runtime/device.h"

namespace gk {

struct GpuKeys {
  runtime::Device& device;
  ir::Type type;
  runtime::Slot values;
  std::int64_t n;  // Not 0.
};

void sort_on_gpu(const GpuKeys& keys, runtime::Slot sorted);
void order_on_gpu(const GpuKeys& keys, std::int64_t bound, runtime::Slot offsets);
void select_on_gpu(const GpuKeys& keys, runtime::Slot ranks, std::int64_t count,
                   runtime::Slot chosen);

}  // namespace gk
