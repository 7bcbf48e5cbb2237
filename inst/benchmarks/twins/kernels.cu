// The programs for a GPU in CUDA C++. After its arguments, each takes the extents of its arrays.
#include "elements.h"

namespace {

using In = const double* __restrict__;
using IntegersIn = const int* __restrict__;
using Out = double* __restrict__;

__device__ int x_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int y_index() { return blockIdx.y * blockDim.y + threadIdx.y; }

}  // namespace

extern "C" {

__global__ void copy(In x, Out y, int n, int) {
  const int i = x_index();
  if (i < n) y[i] = x[i];
}

__global__ void black_scholes(In spot, In strike, In years, double rate, double sigma, Out price,
                              int n, int, int, int) {
  const int i = x_index();
  if (i < n) price[i] = call_price(spot[i], strike[i], years[i], rate, sigma);
}

__global__ void mandelbrot(In re, In im, double limit, Out counts, int rows, int columns, int,
                           int) {
  const int i = x_index(), j = y_index();
  if (i < rows && j < columns) counts[i + j * rows] = escape_time(re[i], im[j], limit);
}

__global__ void n_body(In x, In y, In z, In mass, Out acceleration, int n, int, int, int, int,
                       int) {
  const int i = x_index();
  if (i < n) accelerate(i, n, x, y, z, mass, acceleration);
}

__global__ void kernel_density(In at, In x, double bandwidth, Out density, int n, int count, int) {
  const int i = x_index();
  if (i < n) density[i] = density_at(at[i], x, count, bandwidth);
}

__global__ void recurrence(In alpha, In beta, In returns, Out likelihood, int n, int, int count,
                           int) {
  const int i = x_index();
  if (i < n) likelihood[i] = garch_likelihood(alpha[i], beta[i], returns, count);
}

__global__ void matrix_rows(In x, In centres, Out nearest, int n, int columns, int count, int,
                            int) {
  const int i = x_index();
  if (i < n) nearest[i] = nearest_centre(&x[i], n, columns, centres, count);
}

__global__ void saxpy(double a, In x, Out y, int n, int) {
  const int i = x_index();
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void stencil(In u, Out smooth, int rows, int columns, int, int) {
  const int i = x_index(), j = y_index();
  if (i > 0 && i < rows - 1 && j > 0 && j < columns - 1)
    smooth[i + j * rows] = five_point_mean(&u[i + j * rows], rows);
}

__global__ void sparse_product(IntegersIn start, IntegersIn column, In value, In x, Out y, int, int,
                               int, int, int n) {
  const int i = x_index();
  if (i < n) y[i] = row_product(i, start, column, value, x);
}

__global__ void drawdown(In prices, Out worst, int days, int assets, int) {
  const int i = x_index();
  if (i < assets) worst[i] = deepest_fall(&prices[i * days], days);
}

__global__ void bray_curtis(In abundance, Out dissimilarity, int n, int species, int, int) {
  const int a = x_index(), b = y_index();
  if (a < n && b < n)
    dissimilarity[a + b * n] = row_dissimilarity(&abundance[a], &abundance[b], n, species);
}

__global__ void reproduction_number(IntegersIn cases, In weights, Out estimate, int days,
                                    int regions, int lags, int, int) {
  const int day = x_index(), region = y_index();
  if (day > 0 && day < days && region < regions)
    estimate[day + region * days] = growth_on(day, &cases[region * days], weights, lags);
}

__global__ void autocovariance(In x, Out covariance, int n, int lags) {
  const int k = x_index();
  if (k < lags) covariance[k] = covariance_at(k + 1, x, n);
}

}  // extern "C"
