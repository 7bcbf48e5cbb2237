// Kernels that each lean on one resource.
#define KERNEL extern "C" __global__ void

__device__ unsigned global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL gather(const double* x, double* out, unsigned stride, unsigned mask) {
  out[global_index()] = x[global_index() * stride & mask];
}

KERNEL sum_in_strides(const double* x, double* out, unsigned count) {
  double total = 0;
  for (unsigned i = global_index(); i < count; i += gridDim.x * blockDim.x) total += x[i];
  if (total != 0) *out = total;
}

KERNEL square_repeatedly(double* x) {
  double value = threadIdx.x;
#pragma unroll
  for (int step = 0; step < 500; ++step) value *= value;
  if (value == 3) *x = value;
}

KERNEL tally(unsigned* bins, unsigned mask) { atomicAdd(bins + (global_index() & mask), 1); }

KERNEL read_shared(unsigned stride) {
  __shared__ volatile int words[33 * 32];
#pragma unroll
  for (int step = 0; step < 100; ++step) words[threadIdx.x * stride];
}
