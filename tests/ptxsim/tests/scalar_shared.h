// Ordinary C++ that is compiled for both the device and the host.
#pragma once

#ifndef __device__
#define __device__
#define __constant__
#endif
#ifndef __noinline__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __noinline__
#endif

using s8 = signed char;
using u8 = unsigned char;
using s16 = short;
using u16 = unsigned short;
using s32 = int;
using u32 = unsigned;
using s64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
using u128 = unsigned __int128;

__device__ inline u128 join(u64 high, u64 low) { return u128(high) << 64 | low; }
__device__ inline u64 fold(u128 x) { return u64(x >> 64) * 31 + u64(x); }

__device__ inline u32 collatz_steps(u32 n) {
  u32 steps = 0;
  for (; n > 1 && steps < 200; ++steps) {
    if (n % 97 == 0) return steps + 1000;
    n = n % 2 ? 3 * n + 1 : n / 2;
  }
  return steps;
}

__device__ inline u32 dense_switch(u32 which, u32 a, u32 b) {
  switch (which % 12) {
    case 0:
      return a + b;
    case 1:
      return a / (b | 1);
    case 2:
      return a * b;
    case 3:
      return collatz_steps(a % 100);
    case 4:
      return a % (b | 1);
    case 5:
      return a ^ b >> 3;
    case 6:
      return b - 7 * a;
    case 7:
      return a << (b & 31);
    case 8:
      return ~a;
    case 9:
      return b / (a | 1);
    default:
      return 5;
  }
}

__device__ inline s32 sort_locally(u32 seed) {
  s16 values[12];
  for (int i = 0; i < 12; ++i) {
    seed = seed * 1664525 + 1013904223;
    const s16 next = seed >> 16;
    int at = i;
    for (; at > 0 && values[at - 1] > next; --at) values[at] = values[at - 1];
    values[at] = next;
  }
  return values[seed % 12];
}

struct Mixed {
  s8 small;
  f64 wide;
  s16 parts[3];
};

__device__ NOINLINE static Mixed pass_by_value(Mixed in, u32 which, s32* through) {
  *through += in.parts[which % 3];
  return {s8(in.small - 1), in.wide * 2, {in.parts[2], in.parts[0], in.parts[1]}};
}

__device__ inline f64 call_with_struct(s32 a, s32 b, s32 c) {
  s32 total = 1;
  Mixed value{s8(a), f64(b), {s16(a), s16(b), s16(c)}};
  if (c & 1) value = pass_by_value(value, a, &total);
  value = pass_by_value(value, b, &total);
  return value.small + value.wide + value.parts[0] + total;
}

__device__ NOINLINE static u32 recurse(u32 n, u32 salt) {
  if (n < 2) return n + salt;
  const u32 left = recurse(n - 1, salt * 3);
  return (left ^ recurse(n - 2, left)) * (n & 1 ? 5 : salt);
}

__device__ NOINLINE static u32 triple(u32 x) { return 3 * x; }
__device__ NOINLINE static u32 flip(u32 x) { return ~x; }

// Not const, so that the compilers have to read them.
// NOLINTBEGIN(misc-definitions-in-headers): each program includes this once.
__device__ u32 (*function_table[2])(u32) = {triple, flip};
__device__ f64 global_table[2][3] = {{1.5, -2.25, 1e300}, {4}};
__device__ f64* pointer_table[2] = {&global_table[0][1], &global_table[1][0]};
__constant__ s16 constant_table[5] = {-1, 2, -300, 4000, 5};
// NOLINTEND(misc-definitions-in-headers)
