// Kernels whose threads work together, and kernels that go wrong.
#define KERNEL extern "C" __global__ void

using u64 = unsigned long long;
constexpr unsigned kFull = 0xFFFFFFFF;

__device__ unsigned global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL count_positions(unsigned* counts) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned lane, below;
  asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt;" : "=r"(lane), "=r"(below));
  if (lane == thread % warpSize && __popc(below) == lane)
    ++counts[block * blockDim.x * blockDim.y * blockDim.z + thread];
}

struct Arguments {
  signed char small;
  double values[3];
};

KERNEL mixed_parameters(signed char a, Arguments b, float c, double* out) {
  out[threadIdx.x] = a + b.small + b.values[threadIdx.x] + c;
}

KERNEL swap_vectors(const float4* __restrict__ in, double2* out) {
  const float4 v = in[threadIdx.x];
  out[threadIdx.x] = {double(v.w) - v.x, double(v.y) * v.z};
}

__device__ int offset = 5;
KERNEL add_offset(int* out) { *out += offset++; }

KERNEL sum(const double* x, unsigned count, double* total) {
  __shared__ double partial[32];
  double value = 0;
  for (unsigned i = global_index(); i < count; i += gridDim.x * blockDim.x) value += x[i];
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(kFull, value, step);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x < blockDim.x / 32) atomicAdd(total, partial[threadIdx.x]);
}

KERNEL reverse_in_shared(int* x, bool with_barrier) {
  extern __shared__ int staged[];
  __shared__ volatile char first;
  if (threadIdx.x == 0) first = 100;
  staged[threadIdx.x] = x[threadIdx.x];
  if (with_barrier) __syncthreads();
  x[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x] + first;
}

KERNEL read_fresh_shared(unsigned* out) {
  __shared__ volatile unsigned cell;
  out[blockIdx.x] = cell;
  cell = 0;
}

KERNEL barrier_votes(int* out, unsigned live) {
  const unsigned i = threadIdx.x;
  if (i >= live) return;
  out[3 * i] = __syncthreads_count(i % 3 == 0);
  out[3 * i + 1] = !!__syncthreads_and(i < live) + 2 * !!__syncthreads_and(i != 40);
  out[3 * i + 2] = !!__syncthreads_or(i == 40) + 2 * !!__syncthreads_or(i >= live);
}

// The third warp takes no part, and lives until the hand-over is done.
KERNEL named_barrier(volatile int* x) {
  if (threadIdx.x < 32) {
    x[threadIdx.x] = threadIdx.x + 1;
    asm volatile("bar.arrive 3, 64;" ::: "memory");
  } else if (threadIdx.x < 64) {
    asm volatile("bar.sync 3, 64;" ::: "memory");
    x[threadIdx.x] = x[63 - threadIdx.x];
  } else {
    while (x[32] == 0) continue;
  }
}

KERNEL warp_operations(unsigned* out) {
  const unsigned lane = threadIdx.x, value = 100 + lane;
  out += 13 * lane;
  out[0] = __shfl_sync(kFull, value, 3, 8);
  out[1] = __shfl_up_sync(kFull, value, 3, 16);
  out[2] = __shfl_down_sync(kFull, value, 5, 16);
  out[3] = __shfl_xor_sync(kFull, value, 9);
  out[4] = __ballot_sync(kFull, lane % 4 == 1);
  out[5] = __all_sync(kFull, lane < 31) + 2 * __any_sync(kFull, lane == 31) +
           4 * __uni_sync(kFull, lane > 40);
  out[6] = __match_any_sync(kFull, u64{lane / 8} << 32);
  int same;
  out[7] = __match_all_sync(lane < 16 ? 0xFFFF : 0xFFFF0000, lane > 20, &same) + same;
  out[8] = __reduce_add_sync(kFull, value);
  out[9] = __reduce_min_sync(kFull, 5 - int(lane));
  // The two halves meet from different instructions.
  if (lane % 2) {
    out[10] = __shfl_xor_sync(kFull, 2 * value, 1);
  } else {
    out[10] = 1 + __shfl_xor_sync(kFull, value, 1);
  }
  __syncwarp();
  out[11] = __activemask() >> lane & 1;
  if (lane >= 20) return;
  out[12] = __ballot_sync(kFull, true);
}

struct Cells {
  unsigned add, inc, dec, bit_and, bit_or, bit_xor, exchanged, exchange_sum;
  int min, max;
  u64 wide_max, squares;
  float single;
  double wide;
};

__device__ __forceinline__ void update(Cells& cells, unsigned i) {
  atomicAdd(&cells.add, i);
  atomicInc(&cells.inc, 6);
  atomicDec(&cells.dec, 6);
  atomicAnd(&cells.bit_and, ~(1u << i % 20));
  atomicOr(&cells.bit_or, 1u << i % 20);
  atomicXor(&cells.bit_xor, i * i);
  atomicAdd(&cells.exchange_sum, atomicExch(&cells.exchanged, i));
  atomicMin(&cells.min, 50 - int(i));
  atomicMax(&cells.max, 50 - int(i));
  atomicMax(&cells.wide_max, u64{i} << 57);
  for (u64 old = 0, seen; (seen = atomicCAS(&cells.squares, old, old + i * i)) != old;) old = seen;
  atomicAdd(&cells.single, 0.5f);
  asm volatile("red.add.f64 [%0], 0d3FD0000000000000;" ::"l"(&cells.wide) : "memory");
}

// Updates a copy in global memory, one in shared memory, and one behind a generic pointer.
KERNEL atomics(Cells* cells, bool generic_is_shared) {
  __shared__ Cells staged[2];
  if (threadIdx.x < 2) staged[threadIdx.x] = cells[1 + threadIdx.x];
  __syncthreads();
  update(cells[0], threadIdx.x);
  update(staged[0], threadIdx.x);
  update(generic_is_shared ? staged[1] : cells[2], threadIdx.x);
  __syncthreads();
  if (threadIdx.x < 1 + generic_is_shared) cells[1 + threadIdx.x] = staged[threadIdx.x];
}

KERNEL take_tickets(unsigned* next, unsigned* tickets) {
  tickets[global_index()] = atomicAdd(next, 1);
}

// Threads go from last to first, so each spins on one in its own warp or in another.
KERNEL count_down(volatile unsigned* turn) {
  while (*turn != threadIdx.x + 1) continue;
  __threadfence_block();
  *turn = threadIdx.x;
}

KERNEL spin_lock(int* lock, volatile int* count) {
  while (atomicCAS(lock, 0, 1) != 0) __nanosleep(10);
  *count = *count + 1;
  __threadfence();
  atomicExch(lock, 0);
}

KERNEL grid_barrier(unsigned* arrived, unsigned* seen) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (*static_cast<volatile unsigned*>(arrived) < gridDim.x) continue;
  }
  __syncthreads();
  seen[global_index()] = *static_cast<volatile unsigned*>(arrived);
}

__device__ __noinline__ void leave() { asm volatile("exit;"); }

KERNEL exit_from_call(int* out) {
  if (threadIdx.x % 2) leave();
  out[threadIdx.x] = __syncthreads_count(1);
}

KERNEL store_at(double* x, long long i) {
  if (global_index() == 37) x[i] = 1;
}

KERNEL store_in_shared(int i) {
  __shared__ volatile int x[10];
  x[i] = 1;
}

KERNEL load_local(int* out, int i) {
  volatile int x[10];
  x[*out] = 0;
  *out = x[i];
}

KERNEL crossed_barriers() {
  if (threadIdx.x < 32) {
    asm volatile("bar.sync 0;");
  } else {
    asm volatile("bar.sync 1;");
  }
}

KERNEL shuffle_against_barrier(int* out) {
  if (threadIdx.x < 16) *out = __shfl_sync(kFull, 1, 0);
  __syncthreads();
}

KERNEL outside_member_mask() { __syncwarp(1); }

KERNEL trap() { __trap(); }

__device__ __noinline__ int descend(volatile int* x) { return *x ? 0 : descend(x) ^ *x; }
KERNEL endless_recursion(int* x) { *x = descend(x); }

KERNEL __launch_bounds__(96) bounded() {}
