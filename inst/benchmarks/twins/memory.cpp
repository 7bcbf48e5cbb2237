// The memory-bound programs in C++ with OpenMP.
#include "elements.h"
#include "r_arrays.h"

namespace {

template <class Real>
void logistic(const Real* x, Real* y, int n) {
#pragma omp parallel for simd if (parallel : n > 5000)
  for (int i = 0; i < n; ++i) y[i] = 1 / (1 + std::exp(-x[i]));
}

}  // namespace

extern "C" {

SEXP twin_copy(SEXP x, SEXP y) {
  return fill(y, [x = Doubles(x)](int i) { return x[i]; });
}

SEXP twin_logistic(SEXP x, SEXP y) {
  logistic(REAL(x), REAL(y), Rf_length(x));
  return y;
}

SEXP twin_logistic_float(SEXP x, SEXP y) {
  logistic(static_cast<float*>(DATAPTR(x)), static_cast<float*>(DATAPTR(y)), Rf_length(x));
  return y;
}

SEXP twin_saxpy(SEXP r_a, SEXP r_x, SEXP r_y) {
  const Doubles x(r_x), y(r_y);
  const double a = Rf_asReal(r_a);
#pragma omp parallel for simd
  for (int i = 0; i < y.size; ++i) y[i] = a * x[i] + y[i];
  return r_y;
}

SEXP twin_stencil(SEXP r_u, SEXP r_smooth) {
  const Doubles u(r_u), smooth(r_smooth);
#pragma omp parallel for
  for (int j = 1; j < u.columns - 1; ++j) {
#pragma omp simd
    for (int i = 1; i < u.rows - 1; ++i)
      smooth[i + j * u.rows] = five_point_mean(&u[i + j * u.rows], u.rows);
  }
  return r_smooth;
}

SEXP twin_sparse_product(SEXP r_start, SEXP r_column, SEXP r_value, SEXP r_x, SEXP y) {
  const int *start = INTEGER(r_start), *column = INTEGER(r_column);
  const Doubles value(r_value), x(r_x);
  return fill(y, [=](int i) { return row_product(i, start, column, value.data, x.data); });
}

}  // extern "C"
