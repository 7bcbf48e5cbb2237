// Compares each scalar case with the host, for the PTX of three compilers.
#include <algorithm>
#include <bitset>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "harness.h"
#include "scalar_shared.h"

namespace {

template <class T>
T from_cell(u64 cell) {
  T value;
  std::memcpy(&value, &cell, sizeof value);
  return value;
}

template <class T>
u64 to_cell(T value) {
  u64 cell = 0;
  std::memcpy(&cell, &value, sizeof value);
  return cell;
}

// The host's side of the ASM cases, written a bit at a time as the PTX ISA defines them.

bool bit(u32 value, u32 position) { return position < 32 && value >> position & 1; }

int top_bit(u64 value) { return value ? 1 + top_bit(value >> 1) : -1; }

u32 from_each_bit(const std::function<bool(u32)>& bit_at) {
  u32 result = 0;
  for (u32 i = 0; i < 32; ++i) result |= u32{bit_at(i)} << i;
  return result;
}

s64 signed_field(s32 value, u32 start, u32 length) {
  if (length == 0) return 0;
  return s32(from_each_bit(
      [&](u32 i) { return bit(value, std::min(start + std::min(i, length - 1), 31u)); }));
}

template <class T>
T saturated(long double value) {
  return std::clamp<long double>(value, std::numeric_limits<T>::min(),
                                 std::numeric_limits<T>::max());
}

template <class I, class F>
I to_integer(F whole) {
  if (!std::isnan(whole)) return saturated<I>(whole);
  return sizeof(F) == 4 && sizeof(I) < 8 ? 0 : u64{1} << (8 * sizeof(I) - 1);
}

f32 flushed(f32 value) { return std::fabs(value) < 0x1p-126f ? value * 0 : value; }

// This file is compiled without optimisation, so the arithmetic stays between the two calls.
#define ROUNDED(T, mode, ...)      \
  [&] {                            \
    std::fesetround(mode);         \
    const T value = (__VA_ARGS__); \
    std::fesetround(FE_TONEAREST); \
    return value;                  \
  }()

constexpr size_t kPoints = 2048;

// Every pair of edge values, then random ones: of modest size, and of any size.
template <class T>
std::vector<u64> make_inputs() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> edges = {0,
                          1,
                          T(-1),
                          2,
                          3,
                          7,
                          8,
                          31,
                          32,
                          33,
                          64,
                          T(-100),
                          Limits::max(),
                          Limits::min(),
                          T(Limits::max() / 2)};
  if constexpr (std::is_floating_point_v<T>)
    edges.insert(edges.end(), {-0.0, 0.5, -0.5, 1.5, 2.5, 1e22, 0x1p31, -0x1p31, 0x1p32, 0x1p63,
                               0x1p64, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(),
                               Limits::denorm_min(), -Limits::min() / 2});
  std::mt19937_64 random(1);
  std::vector<u64> cells;
  for (T a : edges)
    for (T b : edges)
      cells.insert(cells.end(), {to_cell(a), to_cell(b), to_cell(edges[random() % edges.size()])});
  while (cells.size() < 3 * kPoints) {
    T value = from_cell<T>(random());
    if constexpr (std::is_floating_point_v<T>) {
      if (random() % 3 || std::isnan(value))
        value = std::ldexp(T(s64(random())), -58 - int(random() % 8));
    } else if (random() % 2) {
      value >>= random() % (8 * sizeof(T));
    }
    cells.push_back(to_cell(value));
  }
  return cells;
}

template <class T>
bool agree(u64 actual, u64 expected, int ulps) {
  if constexpr (std::is_floating_point_v<T>) {
    const T x = from_cell<T>(actual), y = from_cell<T>(expected);
    if (std::isnan(x) || std::isnan(y)) return std::isnan(x) && std::isnan(y);
  }
  return std::max(actual, expected) - std::min(actual, expected) <= u64(ulps);
}

struct Case {
  const char* name;
  int ulps;
  std::vector<u64> (*inputs)();
  bool (*agree)(u64, u64, int);
  u64 (*host)(const u64*);
};

#define CASE(name, Result, Input, ulps, ...)                                                \
  {#name, ulps, make_inputs<Input>, agree<Result>, [](const u64* in) {                      \
     [[maybe_unused]] const Input a = from_cell<Input>(in[0]), b = from_cell<Input>(in[1]), \
                                  c = from_cell<Input>(in[2]);                              \
     return to_cell(static_cast<Result>(__VA_ARGS__));                                      \
   }},
#define SAME(name, Result, Input, ...) CASE(name, Result, Input, 0, __VA_ARGS__)
#define ASM(name, Result, Input, ptx, ...) CASE(name, Result, Input, 0, __VA_ARGS__)
#define NEAR(name, Type, ulps, ptx, ...) CASE(name, Type, Type, ulps, __VA_ARGS__)
#define LIB(name, double_ulps, float_ulps, ...)                 \
  CASE(name##_f64, f64, f64, double_ulps, name##l(__VA_ARGS__)) \
  CASE(name##_f32, f32, f32, float_ulps, name##l(__VA_ARGS__))

const Case kCases[] = {
#include "scalar_cases.h"
};

// Describes the first wrong answer, if there is one.
std::string check(const Case& scalar, CUmodule module, u32 skipped) {
  const std::vector<u64> inputs = scalar.inputs();
  const Buffer<u64> in(inputs), out(kPoints);
  const std::string name = scalar.name;
  OK(launch(find_kernel(module, "case_" + name), {kPoints / 128, 128}, in.address(), out.address(),
            skipped));
  const std::vector<u64> actual = out.read();
  for (size_t i = 0; i < kPoints; ++i) {
    const u64* x = &inputs[3 * i];
    const u64 expected = bit(skipped, i % 32) ? 0 : scalar.host(x);
    if (scalar.agree(actual[i], expected, scalar.ulps)) continue;
    char text[200];
    std::snprintf(text, sizeof text, "%s(%#llx, %#llx, %#llx) gave %#llx, not %#llx\n  ",
                  scalar.name, x[0], x[1], x[2], actual[i], expected);
    return text;
  }
  return "";
}

void check_all(const std::string& path, u32 skipped) {
  use_device(0);
  const CUmodule module = load_file(path);
  std::string failures;
  for (const Case& scalar : kCases) failures += check(scalar, module, skipped);
  if (!failures.empty()) fail(failures);
}

TEST(scalar_cases_from_nvcc) { check_all("scalar.nvcc.ptx", 0); }
TEST(scalar_cases_from_nvcc_unoptimised) { check_all("scalar.debug.ptx", 0); }
TEST(scalar_cases_from_clang) { check_all("scalar.clang.ptx", 0); }
TEST(scalar_cases_on_part_of_a_warp) { check_all("scalar.nvcc.ptx", 0x80412233); }

}  // namespace
