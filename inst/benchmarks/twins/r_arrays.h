// R's arrays as the C++ twins read them: taken apart first, since threads must not call R's API.
#pragma once

#include <random>

#define R_NO_REMAP
#include <Rinternals.h>

template <class T>
struct Array {
  explicit Array(SEXP x)
      : data(static_cast<T*>(DATAPTR(x))),
        size(Rf_length(x)),
        rows(Rf_nrows(x)),
        columns(size / rows) {}
  T& operator[](int i) const { return data[i]; }
  T& operator()(int i, int j) const { return data[i + j * rows]; }

  T* data;
  int size, rows, columns;
};

using Doubles = Array<double>;
using Integers = Array<int>;

// Sets each element of `result` to `element(i)`, on all cores.
template <class Element>
SEXP fill(SEXP result, Element element) {
  double* out = REAL(result);
  const int n = Rf_length(result);
#pragma omp parallel for firstprivate(element)
  for (int i = 0; i < n; ++i) out[i] = element(i);
  return result;
}

// The same for a matrix and `cell(i, j)`.
template <class Matrix = Doubles, class Cell>
SEXP fill_cells(SEXP result, Cell cell) {
  const Matrix out(result);
#pragma omp parallel for firstprivate(cell, out)
  for (int j = 0; j < out.columns; ++j) {
    for (int i = 0; i < out.rows; ++i) out(i, j) = cell(i, j);
  }
  return result;
}

using Engine = std::mt19937_64;

// Sets each element of `result` to `draw(engine)`. Each thread has its own engine, and its own copy
// of `draw`, since distributions keep state.
template <class Draw>
SEXP simulate(SEXP result, Draw draw) {
  const Doubles out(result);
#pragma omp parallel firstprivate(draw)
  {
    Engine engine(std::random_device{}());
#pragma omp for
    for (int i = 0; i < out.size; ++i) out[i] = draw(engine);
  }
  return result;
}
