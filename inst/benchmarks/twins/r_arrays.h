// R's arrays as the C++ twins read them: taken apart first, since threads must not call R's API.
#pragma once

#define R_NO_REMAP
#include <Rinternals.h>

struct Doubles {
  explicit Doubles(SEXP x)
      : data(REAL(x)), size(Rf_length(x)), rows(Rf_nrows(x)), columns(size / rows) {}
  double& operator[](int i) const { return data[i]; }

  double* data;
  int size, rows, columns;
};

// Sets each element of `result` to `element(i)`, on all cores.
template <class Element>
SEXP fill(SEXP result, Element element) {
  double* out = REAL(result);
  const int n = Rf_length(result);
#pragma omp parallel for firstprivate(element)
  for (int i = 0; i < n; ++i) out[i] = element(i);
  return result;
}
