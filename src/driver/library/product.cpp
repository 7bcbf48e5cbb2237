// The lengths of Fortran's strings are passed, as R's own calls pass them.
#define USE_FC_LEN_T

#include "runtime/product.h"
#include "driver/choose_device.h"
#include "driver/device_memory.h"
#include "driver/library/library.h"
#include "driver/library/prelude_kernel.h"
#include "driver/profile.h"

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

// The slices depend on the extents alone, so the sums do not depend on the number of threads.
void multiply_with_kernels(runtime::Device& device, const Product& p) {
  constexpr std::int64_t kTileRows = 128, kTileColumns = 32;
  constexpr std::int64_t kEnoughThreads = 1 << 16, kMinSliceLength = 64, kMaxSlices = 1024;
  constexpr ir::Dim3 kBlock = {32, 8, 1};
  const std::int64_t size = p.rows * p.columns;
  const std::int64_t tiles = ((p.rows - 1) / kTileRows + 1) * ((p.columns - 1) / kTileColumns + 1);
  const bool is_thin = 8 * size < tiles * kTileRows * kTileColumns;
  const bool along_inner = p.a_is_transposed || p.rows == 1;
  std::int64_t slices = kEnoughThreads / (is_thin ? size : tiles * ir::volume(kBlock));
  if (is_thin && along_inner) slices = std::max<std::int64_t>(slices, ir::kWarpSize);
  slices = std::clamp<std::int64_t>(std::min(slices, p.inner / kMinSliceLength), 1, kMaxSlices);

  const Lease memory = allocate_on(device, slices > 1 ? slices * size * size_in_bytes(p.type) : 0);
  const KernelArgument partials(slices > 1 ? memory->address() : p.result, slices * size);
  const std::initializer_list<KernelArgument> arguments = {{p.a, p.rows * p.inner},
                                                           p.a_is_transposed ? p.inner : 1,
                                                           p.a_is_transposed ? 1 : p.rows,
                                                           {p.b, p.inner * p.columns},
                                                           p.b_is_transposed ? p.columns : 1,
                                                           p.b_is_transposed ? 1 : p.inner,
                                                           p.rows,
                                                           p.inner,
                                                           p.columns,
                                                           partials,
                                                           slices,
                                                           along_inner};
  if (is_thin) {
    launch_library_kernel(device, "multiply_thin", p.type, cover(device, size * slices), arguments);
  } else {
    launch_library_kernel(device, "multiply_tiles", p.type, {{tiles, slices, 1}, kBlock},
                          arguments);
  }
  if (slices == 1) return;
  launch_library_kernel(device, "add_slices", p.type, cover(device, size),
                        {partials, slices, {p.result, size}});
}

}  // namespace

void multiply_matrices(runtime::Device& device, ir::Type type, Slot a, bool a_is_transposed, Slot b,
                       bool b_is_transposed, std::int64_t rows, std::int64_t inner,
                       std::int64_t columns, Slot product) {
  ensure(is_real(type) && std::min({rows, inner, columns}) > 0, "a product has real elements");
  const Step step("launch", "multiply", &device);
  const Product p{type, a, a_is_transposed, b, b_is_transposed, rows, inner, columns, product};
  if (device.multiply(p)) return;
  if (device.info().kind == runtime::DeviceKind::Cpu && multiply_with_blas(p)) return;
  apply_options(device);
  multiply_with_kernels(device, p);
}

}  // namespace gk
