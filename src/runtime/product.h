// A matrix product, as a BLAS is asked for one.
#pragma once

#include <algorithm>

#include "runtime/device.h"

namespace gk::runtime {

// result = op(a) op(b) in column-major order, where op(a) is rows x inner. No extent is 0.
struct Product {
  ir::Type type;
  Slot a;
  bool a_is_transposed;
  Slot b;
  bool b_is_transposed;
  std::int64_t rows;
  std::int64_t inner;
  std::int64_t columns;
  Slot result;

  // How many rows each has as it is stored.
  std::int64_t a_rows() const { return a_is_transposed ? inner : rows; }
  std::int64_t b_rows() const { return b_is_transposed ? columns : inner; }

  // Then a device's own library need set only the upper triangle.
  bool is_symmetric() const {
    return a == b && a_is_transposed != b_is_transposed && rows == columns;
  }
  bool has_int_extents() const { return std::max({rows, inner, columns}) <= INT32_MAX; }
};

}  // namespace gk::runtime
