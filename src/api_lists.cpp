// Bindings that help R to build a whole function's lists.
#include <algorithm>
#include <cmath>

#include "api.h"

namespace {

void copy_slice(SEXP values, R_xlen_t start, SEXP slice) {
  const R_xlen_t size = XLENGTH(slice);
  switch (TYPEOF(values)) {
    case LGLSXP:
      return void(std::copy_n(LOGICAL_RO(values) + start, size, LOGICAL(slice)));
    case INTSXP:
      return void(std::copy_n(INTEGER_RO(values) + start, size, INTEGER(slice)));
    case REALSXP:
      return void(std::copy_n(REAL_RO(values) + start, size, REAL(slice)));
    case CPLXSXP:
      return void(std::copy_n(COMPLEX_RO(values) + start, size, COMPLEX(slice)));
    case RAWSXP:
      return void(std::copy_n(RAW_RO(values) + start, size, RAW(slice)));
    default:
      for (R_xlen_t k = 0; k < size; ++k) SET_STRING_ELT(slice, k, STRING_ELT(values, start + k));
  }
}

}  // namespace

// The list of the `sizes[k]` values from the offset `starts[k]`. A negative size or NA gives NULL.
// [[Rcpp::export(rng = false)]]
SEXP vector_slices(SEXP values, const Rcpp::NumericVector& starts,
                   const Rcpp::NumericVector& sizes) {
  const R_xlen_t count = sizes.size();
  const double* const first = starts.begin();
  const double* const size = sizes.begin();
  return Rcpp::unwindProtect([&] {
    SEXP slices = PROTECT(Rf_allocVector(VECSXP, count));
    for (R_xlen_t k = 0; k < count; ++k) {
      if (std::isnan(size[k]) || size[k] < 0) continue;
      SEXP slice = Rf_allocVector(TYPEOF(values), static_cast<R_xlen_t>(size[k]));
      SET_VECTOR_ELT(slices, k, slice);
      if (size[k] > 0) copy_slice(values, static_cast<R_xlen_t>(first[k]), slice);
    }
    UNPROTECT(1);
    return slices;
  });
}
