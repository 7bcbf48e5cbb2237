// Kernels that an argument makes right or wrong, in ways that a forgiving machine would hide.
#define KERNEL extern "C" __global__ void

#include "hazards.h"

__device__ void fence(Fence kind) {
  if (kind == Fence::kBlock) __threadfence_block();
  if (kind == Fence::kDevice) __threadfence();
}

__device__ void announce(int* stage, int value, Fence kind) {
  fence(kind);
  if (kind == Fence::kInAccess) {
    asm volatile("st.release.gpu.s32 [%0], %1;" ::"l"(stage), "r"(value) : "memory");
  } else {
    atomicExch(stage, value);
  }
}

__device__ void await(int* stage, int value, Fence kind) {
  int seen;
  if (kind == Fence::kInAccess) {
    do asm volatile("ld.acquire.gpu.s32 %0, [%1];" : "=r"(seen) : "l"(stage) : "memory");
    while (seen != value);
  } else {
    do asm volatile("ld.volatile.s32 %0, [%1];" : "=r"(seen) : "l"(stage) : "memory");
    while (seen != value);
  }
  fence(kind);
}

// Block 1 reads the message before and after block 0 writes it. Block 0 lives until then.
KERNEL pass_message(int* message, int* stage, int* out, Fence writer, Fence reader) {
  if (blockIdx.x == 0) {
    await(stage, 1, Fence::kNone);
    *message = 42;
    announce(stage, 2, writer);
    await(stage, 3, Fence::kNone);
  } else {
    out[0] = *message;
    announce(stage, 1, Fence::kNone);
    await(stage, 2, reader);
    out[1] = *message;
    announce(stage, 3, Fence::kNone);
  }
}

KERNEL interleave_bytes(unsigned char* x, int count) {
  for (int i = threadIdx.x * gridDim.x + blockIdx.x; i < count; i += gridDim.x * blockDim.x)
    x[i] += blockIdx.x + 1;
}

KERNEL mix_plain_and_atomic(int* x) {
  x += blockIdx.x * blockDim.x + threadIdx.x;
  *x = 5;
  atomicAdd(x, 2);
  asm volatile("" ::: "memory");
  *x *= 3;
}

KERNEL read_only_then_write(int* x, int from, int to) { x[to] = __ldg(x + from) + 1; }

KERNEL write_then_read_only(int* x, int* out) {
  if (threadIdx.x == 0) *x = 1;
  __syncthreads();
  if (threadIdx.x == 1) *out = __ldg(x);
}

KERNEL mixed_barrier(int* out) {
  if (threadIdx.x < 32) {
    *out = __syncthreads_count(1);
  } else {
    __syncthreads();
  }
}

KERNEL barrier_with_two_counts() {
  if (threadIdx.x < 32) {
    asm volatile("barrier.sync 1, 64;");
  } else {
    asm volatile("barrier.sync 1, 96;");
  }
}

KERNEL split_barrier(bool is_aligned) {
  if (threadIdx.x % 2) {
    asm volatile("barrier.sync 0;");
  } else if (is_aligned) {
    asm volatile("barrier.sync.aligned 0;");
  } else {
    asm volatile("barrier.cta.sync 0;");
  }
}

KERNEL swap_within_warp(int* out, bool with_barrier) {
  __shared__ volatile int staged[32];
  staged[threadIdx.x] = threadIdx.x;
  if (with_barrier) __syncwarp();
  out[32 * blockIdx.x + threadIdx.x] = staged[threadIdx.x ^ 1];
}

KERNEL count_live_blocks(int* live, int* most, int rounds) {
  atomicMax(most, atomicAdd(live, 1) + 1);
  for (int round = 0; round < rounds; ++round) __syncthreads();
  atomicAdd(live, -1);
}

KERNEL iterate(double* x, unsigned long long steps) {
  double value = *x;
  for (unsigned long long step = 0; step < steps; ++step) value = value * value + 0.25;
  if (value > 1) *x = value;
}

KERNEL wait_for_ever(int* stage) { await(stage, 1, Fence::kNone); }

template <int kCount>
__device__ void use_local_array(int* x) {
  volatile double local[kCount];
  local[*x] = 1;
  *x = local[0];
}

KERNEL local_8_kb(int* x) { use_local_array<1024>(x); }
KERNEL local_320_kb(int* x) { use_local_array<40000>(x); }

KERNEL append_digit(int* x, int digit) { *x = 10 * *x + digit; }
