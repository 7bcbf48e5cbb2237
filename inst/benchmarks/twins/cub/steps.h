// The steps that twins are made of. Each is a call of CUB's or, where CUB has none that suits the
// shape, a kernel. None waits, but for fetch(). Matrices are in column order.
#pragma once

#include <curand_kernel.h>

#include <cub/cub.cuh>

#include "problem.h"

constexpr int kBlock = 256;
constexpr int kWarp = 32;
constexpr int kThreadsToFill = 1 << 18;  // About as many as a large card holds.

inline int divide_up(int a, int b) { return (a + b - 1) / b; }

// `body(i)` for each i below n.
template <class Body>
void each(int n, Body body) {
  check(cub::DeviceFor::Bulk(n, body));
}

template <class T>
void fetch(T* pinned, const T* device, int n) {
  check(cudaMemcpyAsync(pinned, device, n * sizeof(T), cudaMemcpyDeviceToHost));
  check(cudaStreamSynchronize(nullptr));
}

inline void sum(Problem& p, const double* x, int n, double* total) {
  p.call([&](void* t, size_t& b) { return cub::DeviceReduce::Sum(t, b, x, total, n); });
}

inline void running_sum(Problem& p, const double* x, int n, double* totals) {
  p.call([&](void* t, size_t& b) { return cub::DeviceScan::InclusiveSum(t, b, x, totals, n); });
}

inline void sort(Problem& p, const double* x, int n, double* sorted) {
  p.call([&](void* t, size_t& b) { return cub::DeviceRadixSort::SortKeys(t, b, x, sorted, n); });
}

// How often each of 1 to `bins` occurs.
inline void count_codes(Problem& p, const int* codes, int n, int bins, int* counts) {
  p.call([&](void* t, size_t& b) {
    return cub::DeviceHistogram::HistogramEven(t, b, codes, counts, bins + 1, 1, bins + 1, n);
  });
}

// The sum of `x`, and the sum of its squares about the mean, by way of `squares`.
inline void moments(Problem& p, const double* x, int n, double* squares, double* sums) {
  sum(p, x, n, sums);
  each(n, [=] __device__(int i) {
    const double deviation = x[i] - sums[0] / n;
    squares[i] = deviation * deviation;
  });
  sum(p, squares, n, sums + 1);
}

// R's default quantile of sorted values.
__device__ inline double quantile(const double* sorted, int n, double probability) {
  const double position = (n - 1) * probability;
  const int low = static_cast<int>(position);
  return sorted[low] + (position - low) * (sorted[min(low + 1, n - 1)] - sorted[low]);
}

// A team of `kTeam` threads adds up `term(i, j)` over one of the `pieces` of column j.
template <int kTeam, class Term>
__global__ void add_pieces(int rows, int columns, int pieces, Term term, double* sums) {
  const int team = (blockIdx.x * kBlock + threadIdx.x) / kTeam;
  if (team >= columns * pieces) return;
  const int j = team / pieces;
  double total = 0;
#pragma unroll 4
  for (int i = team % pieces * kTeam + threadIdx.x % kTeam; i < rows; i += pieces * kTeam)
    total += term(i, j);
  if constexpr (kTeam == kWarp) {
    for (int offset = kWarp / 2; offset > 0; offset /= 2)
      total += __shfl_down_sync(~0U, total, offset);
  } else {
    total = cub::BlockReduce<double, kBlock>().Sum(total);
  }
  if (threadIdx.x % kTeam == 0) sums[team] = total;
}

template <int kTeam, class Term>
void launch_add_pieces(int rows, int columns, int pieces, Term term, double* sums) {
  const int blocks = divide_up(columns * pieces, kBlock / kTeam);
  add_pieces<kTeam><<<blocks, kBlock>>>(rows, columns, pieces, term, sums);
}

// The terms of a plain matrix.
struct Elements {
  const double* x;
  int row_step;
  int column_step;
  __device__ double operator()(int i, int j) const { return x[i * row_step + j * column_step]; }
};

// CUB's segmented sum gives each segment one block, which wastes the card on short columns and on
// few. Here a short column gets a warp, and few long ones are cut into pieces.
template <class Term>
void sum_columns(Problem& p, int rows, int columns, Term term, double* sums) {
  if (rows <= 4 * kBlock) return launch_add_pieces<kWarp>(rows, columns, 1, term, sums);
  const int pieces = std::min(kThreadsToFill / kBlock / columns, rows / (4 * kBlock));
  if (pieces <= 1) return launch_add_pieces<kBlock>(rows, columns, 1, term, sums);
  auto* partial = static_cast<double*>(p.scratch(columns * pieces * sizeof(double)));
  launch_add_pieces<kBlock>(rows, columns, pieces, term, partial);
  launch_add_pieces<kWarp>(pieces, columns, 1, Elements{partial, 1, pieces}, sums);
}

// crossprod(x, v), which is one step, as it is in a BLAS.
inline void cross_product(Problem& p, const Argument& matrix, const double* v, double* product) {
  const double* x = matrix.doubles();
  const int rows = matrix.rows;
  const auto term = [=] __device__(int i, int j) { return x[i + j * rows] * v[i]; };
  sum_columns(p, rows, matrix.columns, term, product);
}

// A thread adds up `term(i, j)` over one of the `pieces` of row i, so that loads are coalesced.
template <class Term>
__global__ void add_across(int rows, int columns, int pieces, Term term, double* sums) {
  const int thread = blockIdx.x * kBlock + threadIdx.x;
  if (thread >= rows * pieces) return;
  const int i = thread % rows;
  double total = 0;
#pragma unroll 8
  for (int j = thread / rows; j < columns; j += pieces) total += term(i, j);
  sums[thread] = total;
}

template <class Term>
void sum_rows(Problem& p, int rows, int columns, Term term, double* sums) {
  const int pieces = std::max(1, std::min(kThreadsToFill / 2 / rows, columns / 16));
  double* partial = sums;
  if (pieces > 1) partial = static_cast<double*>(p.scratch(rows * pieces * sizeof(double)));
  add_across<<<divide_up(rows * pieces, kBlock), kBlock>>>(rows, columns, pieces, term, partial);
  if (pieces > kBlock) {
    launch_add_pieces<kBlock>(pieces, rows, 1, Elements{partial, rows, 1}, sums);
  } else if (pieces > 1) {
    launch_add_pieces<kWarp>(pieces, rows, 1, Elements{partial, rows, 1}, sums);
  }
}

constexpr int kSharedBins = 6144;  // 48 KiB.
constexpr int kGroupBlock = 512;

// Each block has `copies` of the bins in shared memory, to spread its atomics when groups are few.
template <class Term>
__global__ void add_by_group(int n, const int* group, int groups, int copies, Term term,
                             double* sums) {
  extern __shared__ double bins[];
  for (int k = threadIdx.x; k < groups * copies; k += kGroupBlock) bins[k] = 0;
  __syncthreads();
#pragma unroll 4
  for (int i = blockIdx.x * kGroupBlock + threadIdx.x; i < n; i += gridDim.x * kGroupBlock)
    atomicAdd(&bins[(group[i] - 1) * copies + threadIdx.x % copies], term(i));
  __syncthreads();
  for (int k = threadIdx.x; k < groups; k += kGroupBlock) {
    double total = 0;
    for (int copy = 0; copy < copies; ++copy) total += bins[k * copies + copy];
    atomicAdd(&sums[k], total);
  }
}

// Atomics are faster than sorting by group, though the last digits then vary from run to run.
template <class Term>
void sum_groups(int n, const int* group, int groups, Term term, double* sums) {
  check(cudaMemsetAsync(sums, 0, groups * sizeof(double)));
  if (groups > kSharedBins)
    return each(n, [=] __device__(int i) { atomicAdd(&sums[group[i] - 1], term(i)); });
  const int copies = std::clamp(kSharedBins / 2 / groups, 1, 2 * kWarp);
  const int blocks = std::min(divide_up(n, 8 * kGroupBlock), kThreadsToFill / kGroupBlock);
  add_by_group<<<blocks, kGroupBlock, groups * copies * sizeof(double)>>>(n, group, groups, copies,
                                                                          term, sums);
}

__device__ inline curandStatePhilox4_32_10_t generator(int seed, int thread) {
  curandStatePhilox4_32_10_t state;
  curand_init(seed, thread, 0, &state);
  return state;
}

// `draws` elements of `x`, with replacement. A block of Philox serves four of them.
inline void resample(const double* x, int n, int draws, int seed, double* drawn) {
  const int threads = divide_up(draws, 4);
  each(threads, [=] __device__(int thread) {
    auto state = generator(seed, thread);
    const uint4 block = curand4(&state);
    const unsigned bits[] = {block.x, block.y, block.z, block.w};
    for (int k = 0; k < 4; ++k) {
      const int i = thread + k * threads;
      if (i < draws) drawn[i] = x[__umulhi(bits[k], n)];
    }
  });
}

inline void draw_normals(int draws, int seed, double* drawn) {
  const int threads = divide_up(draws, 2);
  each(threads, [=] __device__(int thread) {
    auto state = generator(seed, thread);
    const double2 pair = curand_normal2_double(&state);
    drawn[thread] = pair.x;
    if (thread + threads < draws) drawn[thread + threads] = pair.y;
  });
}
