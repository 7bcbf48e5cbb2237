// The jobs of the cooperating kernels, as the plain OpenMP loops that one would write for a CPU.
#include <algorithm>

#include "r_arrays.h"

extern "C" {

SEXP twin_tiled_product(SEXP r_a, SEXP r_b, SEXP r_product) {
  const Doubles a(r_a), b(r_b), product(r_product);
#pragma omp parallel for
  for (int j = 0; j < b.columns; ++j) {
    double* column = &product[j * a.rows];
    for (int k = 0; k < a.columns; ++k) {
      const double *source = &a[k * a.rows], weight = b[k + j * b.rows];
#pragma omp simd
      for (int i = 0; i < a.rows; ++i) column[i] += source[i] * weight;
    }
  }
  return r_product;
}

SEXP twin_block_sums(SEXP r_x, SEXP sums) {
  return fill(sums, [x = Doubles(r_x)](int block) {
    const int begin = block * 256, end = std::min(begin + 256, x.size);
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = begin; i < end; ++i) total += x[i];
    return total;
  });
}

SEXP twin_histogram(SEXP r_bin, SEXP r_counts) {
  const int* bin = INTEGER(r_bin);
  int* counts = INTEGER(r_counts);
  const int n = Rf_length(r_bin), bins = Rf_length(r_counts);
#pragma omp parallel for reduction(+ : counts[ : bins])
  for (int i = 0; i < n; ++i) ++counts[bin[i] - 1];
  return r_counts;
}

}  // extern "C"
