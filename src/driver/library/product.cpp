// The lengths of Fortran's strings are passed, as R's own calls pass them.
#define USE_FC_LEN_T

#include "runtime/product.h"
#include "driver/choose_device.h"
#include "driver/device_memory.h"
#include "driver/library/library.h"
#include "driver/library/prelude_kernel.h"
#include "driver/profile.h"
#include "runtime/rounding.h"

// After Rcpp, which sets how R's headers are read.
#include <R_ext/BLAS.h>

namespace gk {
namespace {

using runtime::Product;
using runtime::Slot;

// Zero times anything else is NaN. Several sums, so that they can share a vector register.
bool is_finite(const double* x, std::int64_t n) {
  constexpr int kLanes = 8;
  std::array<double, kLanes> sums{};
  std::int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += 0 * x[i + lane];
  }
  for (; i < n; ++i) sums[0] += 0 * x[i];
  return std::all_of(sums.begin(), sums.end(), [](double sum) { return sum == 0; });
}

// Returns whether R's BLAS could do it. A BLAS may skip a zero, and so miss 0 * Inf.
bool multiply_with_blas(const Product& p) {
  const auto* a = reinterpret_cast<const double*>(p.a);
  const auto* b = reinterpret_cast<const double*>(p.b);
  auto* result = reinterpret_cast<double*>(p.result);
  if (p.type != ir::Type::Double || !p.has_int_extents() || !is_finite(a, p.rows * p.inner) ||
      (!p.is_symmetric() && !is_finite(b, p.inner * p.columns))) {
    return false;
  }
  const int rows = p.rows, inner = p.inner, columns = p.columns;
  const int a_rows = p.a_rows(), b_rows = p.b_rows(), unit = 1;
  const double one = 1, zero = 0;
  const auto op = [](bool is_transposed) { return is_transposed ? "T" : "N"; };
  if (columns == 1) {
    F77_CALL(dgemv)(op(p.a_is_transposed), &a_rows, p.a_is_transposed ? &rows : &inner, &one, a,
                    &a_rows, b, &unit, &zero, result, &unit FCONE);
  } else if (rows == 1) {
    F77_CALL(dgemv)(op(!p.b_is_transposed), &b_rows, p.b_is_transposed ? &inner : &columns, &one, b,
                    &b_rows, a, &unit, &zero, result, &unit FCONE);
  } else if (p.is_symmetric()) {
    F77_CALL(dsyrk)("U", op(p.a_is_transposed), &rows, &inner, &one, a, &a_rows, &zero, result,
                    &rows FCONE FCONE);
    for (std::int64_t j = 0; j < p.rows; ++j) {
      for (std::int64_t i = j + 1; i < p.rows; ++i) result[i + j * p.rows] = result[j + i * p.rows];
    }
  } else {
    F77_CALL(dgemm)(op(p.a_is_transposed), op(p.b_is_transposed), &rows, &columns, &inner, &one, a,
                    &a_rows, b, &b_rows, &zero, result, &rows FCONE FCONE);
  }
  return true;
}

constexpr ir::Dim3 kBlock = {32, 8, 1};
constexpr std::int64_t kLongInner = 128;

void mirror_if_symmetric(runtime::Device& device, const Product& p) {
  if (!p.is_symmetric()) return;
  launch_library_kernel(
      device, "mirror_triangle", p.type,
      {{runtime::divide_up(p.rows, kBlock[0]), runtime::divide_up(p.rows, kBlock[1]), 1}, kBlock},
      {p.rows, {p.result, p.rows * p.rows}});
}

// The slices depend on the extents alone, so the sums do not depend on the number of threads.
void multiply_with_kernels(runtime::Device& device, const Product& p) {
  constexpr std::int64_t kTileRows = 128, kTileColumns = 32, kWarpTile = 4;
  constexpr std::int64_t kTileSize = kTileRows * kTileColumns;
  constexpr std::int64_t kEnoughBlocks = 512, kEnoughWarps = 8192;
  const std::int64_t size = p.rows * p.columns;
  const std::int64_t tiles =
      runtime::divide_up(p.rows, kTileRows) * runtime::divide_up(p.columns, kTileColumns);
  const std::int64_t warps =
      runtime::divide_up(p.rows, kWarpTile) * runtime::divide_up(p.columns, kWarpTile);
  const bool is_thin = 4 * size <= kTileSize || 8 * size < tiles * kTileSize;
  const std::int64_t slices = std::max<std::int64_t>(
      std::min(is_thin ? kEnoughWarps / warps : kEnoughBlocks / tiles, p.inner / kLongInner), 1);

  const Lease memory = allocate_on(device, slices > 1 ? slices * size * size_in_bytes(p.type) : 0);
  const KernelArgument partials(slices > 1 ? memory->address() : p.result, slices * size);
  const auto launch = [&](const char* name, const runtime::LaunchShape& shape) {
    launch_library_kernel(device, name, p.type, shape,
                          {{p.a, p.rows * p.inner},
                           p.a_is_transposed ? p.inner : 1,
                           p.a_is_transposed ? 1 : p.rows,
                           {p.b, p.inner * p.columns},
                           p.b_is_transposed ? p.columns : 1,
                           p.b_is_transposed ? 1 : p.inner,
                           p.rows,
                           p.inner,
                           p.columns,
                           partials,
                           p.is_symmetric(),
                           slices});
  };
  if (!is_thin) {
    launch("multiply_tiles", {{tiles, slices, 1}, kBlock});
  } else if (p.inner >= kLongInner) {
    launch("multiply_long", cover_with_warps(warps * slices));
  } else {
    launch("multiply_thin", cover(device, size));
  }
  if (slices == 1) return mirror_if_symmetric(device, p);
  const std::int64_t lanes = slices >= ir::kWarpSize ? ir::kWarpSize : 1;
  launch_library_kernel(device, "add_slices", p.type,
                        cover_with_warps(runtime::divide_up(size * lanes, ir::kWarpSize)),
                        {partials, slices, lanes, p.rows, p.is_symmetric(), {p.result, size}});
}

// A vendor's tiles are larger than such a product, and ours reads its factors about once.
bool is_bound_by_memory(const Product& p) {
  constexpr std::int64_t kSmallProduct = 256;
  return p.rows * p.columns <= kSmallProduct && p.inner >= kLongInner;
}

}  // namespace

void multiply_matrices(runtime::Device& device, ir::Type type, Slot a, bool a_is_transposed, Slot b,
                       bool b_is_transposed, std::int64_t rows, std::int64_t inner,
                       std::int64_t columns, Slot product) {
  ensure(is_real(type) && std::min({rows, inner, columns}) > 0, "a product has real elements");
  const Step step("launch", "multiply", &device);
  const Product p{type, a, a_is_transposed, b, b_is_transposed, rows, inner, columns, product};
  if (device.info().kind == runtime::DeviceKind::Cpu && multiply_with_blas(p)) return;
  apply_options(device);
  if (!is_bound_by_memory(p) && device.multiply(p)) return mirror_if_symmetric(device, p);
  multiply_with_kernels(device, p);
}

}  // namespace gk
