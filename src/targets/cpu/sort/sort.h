// Sorting in the host's memory, for std::int32_t, float and double without NaN.
#pragma once

#include <cstdint>

#include "runtime/pool.h"

namespace gk::cpu {

struct SortContext {
  // Once it has said to stop it must keep saying so. The sort then throws Stopped (chunks.h).
  runtime::Interrupter& interrupter;
  runtime::Pool::Lease (*allocate)(std::size_t bytes);
};

// In these two, -0 ties with 0, and ties keep their order.
template <class T>
void sort(const SortContext& context, const T* values, std::int64_t n, T* sorted);
template <class T>
void order(const SortContext& context, const T* values, std::int64_t n, std::int32_t* offsets);

// chosen[k] is the value at offset ranks[k] of the sorted values.
template <class T>
void select(const SortContext& context, const T* values, std::int64_t n, const std::int64_t* ranks,
            std::int64_t count, T* chosen);

}  // namespace gk::cpu
