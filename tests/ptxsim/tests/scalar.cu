// A kernel for each scalar case. It needs no CUDA header, so clang can compile it too.
#ifndef __NVCC__
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __constant__ __attribute__((constant))
#include <__clang_cuda_builtin_vars.h>
#endif

#include "scalar_shared.h"

// Every value has an 8-byte cell. The lanes in `skipped` leave at once, so that a case can be run
// by part of a warp.
#define KERNEL(name, Result, Input, ...)                                                          \
  extern "C" __global__ void case_##name(const char* in, char* out, u32 skipped) {                \
    const u32 i = blockIdx.x * blockDim.x + threadIdx.x;                                          \
    if (skipped >> threadIdx.x % 32 & 1) return;                                                  \
    const Input* cells = reinterpret_cast<const Input*>(in + 24 * i);                             \
    [[maybe_unused]] const Input a = cells[0], b = cells[8 / sizeof a], c = cells[16 / sizeof a]; \
    Result r;                                                                                     \
    __VA_ARGS__;                                                                                  \
    *reinterpret_cast<Result*>(out + 8 * i) = r;                                                  \
  }

#define CONSTRAINT_s16 "h"
#define CONSTRAINT_u16 "h"
#define CONSTRAINT_s32 "r"
#define CONSTRAINT_u32 "r"
#define CONSTRAINT_s64 "l"
#define CONSTRAINT_u64 "l"
#define CONSTRAINT_f32 "f"
#define CONSTRAINT_f64 "d"

#define SAME(name, Result, Input, ...) KERNEL(name, Result, Input, r = (__VA_ARGS__))
#define ASM(name, Result, Input, ptx, ...)                                                    \
  KERNEL(name, Result, Input,                                                                 \
         asm(ptx : "=" CONSTRAINT_##Result(r) : CONSTRAINT_##Input(a), CONSTRAINT_##Input(b), \
             CONSTRAINT_##Input(c)))
#define NEAR(name, Type, ulps, ptx, ...) ASM(name, Type, Type, ptx, )
#define PARAMETERS(T, ...) THIRD(__VA_ARGS__, (T, T), (T), )
#define THIRD(first, second, third, ...) third
#define LIB(name, double_ulps, float_ulps, ...)                          \
  extern "C" __device__ f64 __nv_##name PARAMETERS(f64, __VA_ARGS__);    \
  extern "C" __device__ f32 __nv_##name##f PARAMETERS(f32, __VA_ARGS__); \
  SAME(name##_f64, f64, f64, __nv_##name(__VA_ARGS__))                   \
  SAME(name##_f32, f32, f32, __nv_##name##f(__VA_ARGS__))

#include "scalar_cases.h"
