// Sizes in whole parts. A size is never negative, and a part is positive.
#pragma once

#include <cstdint>

namespace gk::runtime {

constexpr std::int64_t divide_up(std::int64_t size, std::int64_t part) {
  return (size + part - 1) / part;
}

constexpr std::int64_t round_up(std::int64_t size, std::int64_t part) {
  return divide_up(size, part) * part;
}

}  // namespace gk::runtime
