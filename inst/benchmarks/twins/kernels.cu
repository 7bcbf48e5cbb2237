// The compute-bound and memory-bound programs in CUDA C++.
#include "device_arguments.h"
#include "elements.h"

namespace {

using In = const double* __restrict__;
using IntegersIn = const int* __restrict__;
using Out = double* __restrict__;

__device__ int x_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int y_index() { return blockIdx.y * blockDim.y + threadIdx.y; }

__global__ void black_scholes(In spot, In strike, In years, double rate, double sigma, Out price,
                              int n) {
  const int i = x_index();
  if (i < n) price[i] = call_price(spot[i], strike[i], years[i], rate, sigma);
}

__global__ void mandelbrot(In re, In im, int limit, Out counts, int rows, int columns) {
  const int i = x_index(), j = y_index();
  if (i < rows && j < columns) counts[i + j * rows] = escape_time(re[i], im[j], limit);
}

__global__ void n_body(In x, In y, In z, In mass, Out acceleration, int n) {
  const int i = x_index();
  if (i < n) accelerate(i, n, x, y, z, mass, acceleration);
}

__global__ void kernel_density(In at, In x, int count, double bandwidth, Out density, int n) {
  const int i = x_index();
  if (i < n) density[i] = density_at(at[i], x, count, bandwidth);
}

__global__ void recurrence(In alpha, In beta, In returns, int count, Out likelihood, int n) {
  const int i = x_index();
  if (i < n) likelihood[i] = garch_likelihood(alpha[i], beta[i], returns, count);
}

__global__ void matrix_rows(In x, int columns, In centres, int count, Out nearest, int n) {
  const int i = x_index();
  if (i < n) nearest[i] = nearest_centre(&x[i], n, columns, centres, count);
}

__global__ void saxpy(double a, In x, Out y, int n) {
  const int i = x_index();
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void stencil(In u, Out smooth, int rows, int columns) {
  const int i = x_index(), j = y_index();
  if (i > 0 && i < rows - 1 && j > 0 && j < columns - 1)
    smooth[i + j * rows] = five_point_mean(&u[i + j * rows], rows);
}

__global__ void sparse_product(IntegersIn start, IntegersIn column, In value, In x, Out y, int n) {
  const int i = x_index();
  if (i < n) y[i] = row_product(i, start, column, value, x);
}

template <class Kernel, class... Parameters>
int launch(Kernel kernel, dim3 threads, dim3 block, Parameters... parameters) {
  const dim3 grid((threads.x + block.x - 1) / block.x, (threads.y + block.y - 1) / block.y);
  kernel<<<grid, block>>>(parameters...);
  cudaDeviceSynchronize();
  return cudaGetLastError();
}

// A thread for each row of the output. The output and its extent follow `inputs`.
template <class Kernel, class... Inputs>
int over_rows(Kernel kernel, Inputs... inputs) {
  const Argument& out = arguments.back();
  return launch(kernel, out.rows, 256, inputs..., out.doubles(), out.rows);
}

// A thread for each cell of the output. The output and its extents follow `inputs`.
template <class Kernel, class... Inputs>
int over_cells(Kernel kernel, Inputs... inputs) {
  const Argument& out = arguments.back();
  return launch(kernel, dim3(out.rows, out.columns), dim3(32, 8), inputs..., out.doubles(),
                out.rows, out.columns);
}

double* array(int k) { return arguments[k].doubles(); }
double scalar(int k) { return arguments[k].first; }
int rows(int k) { return arguments[k].rows; }

}  // namespace

extern "C" {

void twin_black_scholes(int* status) {
  *status = over_rows(black_scholes, array(0), array(1), array(2), scalar(3), scalar(4));
}

void twin_mandelbrot(int* status) {
  *status = over_cells(mandelbrot, array(0), array(1), static_cast<int>(scalar(2)));
}

void twin_n_body(int* status) {
  *status = over_rows(n_body, array(0), array(1), array(2), array(3));
}

void twin_kernel_density(int* status) {
  *status = over_rows(kernel_density, array(0), array(1), rows(1), scalar(2));
}

void twin_recurrence(int* status) {
  *status = over_rows(recurrence, array(0), array(1), array(2), rows(2));
}

void twin_matrix_rows(int* status) {
  *status = over_rows(matrix_rows, array(0), arguments[0].columns, array(1), rows(1));
}

void twin_saxpy(int* status) { *status = over_rows(saxpy, scalar(0), array(1)); }

void twin_stencil(int* status) { *status = over_cells(stencil, array(0)); }

void twin_sparse_product(int* status) {
  *status = over_rows(sparse_product, arguments[0].integers(), arguments[1].integers(), array(2),
                      array(3));
}

}  // extern "C"
