// The routines that compiled host code calls for work that does not fuse. Every address is one of
// `device`. They run on R's thread, and leave their inputs alone. On a GPU they only queue their
// launches, which do nothing if an earlier one there has failed.
#pragma once

#include <cstdint>

#include "ir/type.h"
#include "runtime/device.h"

namespace gk {

// In these three, `type` is Int32, Float or Double, and no value is NA or NaN. -0 ties with 0, and
// ties keep their order, except that select_values() may give either zero.
void sort_values(runtime::Device& device, ir::Type type, runtime::Slot values, std::int64_t n,
                 runtime::Slot sorted);
// Writes Int32 offsets, from 0. `n` is below 2^31. Unless `bound` is 0, the values are integers
// from 0 to below it, which saves passes.
void order_values(runtime::Device& device, ir::Type type, runtime::Slot values, std::int64_t n,
                  std::int64_t bound, runtime::Slot offsets);
// chosen[k] is the value at offset ranks[k] of the sorted values. `ranks` are Int64 and below `n`,
// in any order and perhaps repeated.
void select_values(runtime::Device& device, ir::Type type, runtime::Slot values, std::int64_t n,
                   runtime::Slot ranks, std::int64_t count, runtime::Slot chosen);

// product = op(a) op(b), of Float or Double in column-major order, where op(a) is rows x inner and
// op(b) is inner x columns. No extent is 0. NaN and infinities spread as IEEE 754 says.
void multiply_matrices(runtime::Device& device, ir::Type type, runtime::Slot a,
                       bool a_is_transposed, runtime::Slot b, bool b_is_transposed,
                       std::int64_t rows, std::int64_t inner, std::int64_t columns,
                       runtime::Slot product);

}  // namespace gk
