// The compute-bound programs in C++ with OpenMP.
#include "elements.h"
#include "r_arrays.h"

extern "C" {

SEXP twin_black_scholes(SEXP r_spot, SEXP r_strike, SEXP r_years, SEXP r_rate, SEXP r_sigma,
                        SEXP price) {
  const Doubles spot(r_spot), strike(r_strike), years(r_years);
  const double rate = Rf_asReal(r_rate), sigma = Rf_asReal(r_sigma);
  return fill(price, [=](int i) { return call_price(spot[i], strike[i], years[i], rate, sigma); });
}

SEXP twin_mandelbrot(SEXP r_re, SEXP r_im, SEXP r_limit, SEXP r_counts) {
  const Doubles re(r_re), im(r_im), counts(r_counts);
  const int limit = Rf_asInteger(r_limit);
#pragma omp parallel for schedule(dynamic)  // Columns differ widely in cost.
  for (int j = 0; j < im.size; ++j)
    for (int i = 0; i < re.size; ++i) counts[i + j * re.size] = escape_time(re[i], im[j], limit);
  return r_counts;
}

SEXP twin_n_body(SEXP r_x, SEXP r_y, SEXP r_z, SEXP r_mass, SEXP r_acceleration) {
  const Doubles x(r_x), y(r_y), z(r_z), mass(r_mass), acceleration(r_acceleration);
#pragma omp parallel for
  for (int i = 0; i < x.size; ++i)
    accelerate(i, x.size, x.data, y.data, z.data, mass.data, acceleration.data);
  return r_acceleration;
}

SEXP twin_kernel_density(SEXP r_at, SEXP r_x, SEXP r_bandwidth, SEXP density) {
  const Doubles at(r_at), x(r_x);
  const double bandwidth = Rf_asReal(r_bandwidth);
  return fill(density, [=](int i) { return density_at(at[i], x.data, x.size, bandwidth); });
}

SEXP twin_recurrence(SEXP r_alpha, SEXP r_beta, SEXP r_returns, SEXP likelihood) {
  const Doubles alpha(r_alpha), beta(r_beta), returns(r_returns);
  return fill(likelihood, [=](int i) {
    return garch_likelihood(alpha[i], beta[i], returns.data, returns.size);
  });
}

SEXP twin_matrix_rows(SEXP r_x, SEXP r_centres, SEXP nearest) {
  const Doubles x(r_x), centres(r_centres);
  return fill(nearest, [=](int i) {
    return nearest_centre(&x[i], x.rows, x.columns, centres.data, centres.rows);
  });
}

}  // extern "C"
