// The elementary functions that each target supplies, with C's meaning and within 2 ulp.
#pragma once

#include <array>
#include <cstdint>

namespace gk::ir {

// Each row: the enumerator, C's name for the double version, and the number of arguments.
#define GK_MATH_FUNCTIONS(X) \
  X(Exp, exp, 1)             \
  X(Expm1, expm1, 1)         \
  X(Log, log, 1)             \
  X(Log2, log2, 1)           \
  X(Log10, log10, 1)         \
  X(Log1p, log1p, 1)         \
  X(Sin, sin, 1)             \
  X(Cos, cos, 1)             \
  X(Tan, tan, 1)             \
  X(Asin, asin, 1)           \
  X(Acos, acos, 1)           \
  X(Atan, atan, 1)           \
  X(Sinh, sinh, 1)           \
  X(Cosh, cosh, 1)           \
  X(Tanh, tanh, 1)           \
  X(Asinh, asinh, 1)         \
  X(Acosh, acosh, 1)         \
  X(Atanh, atanh, 1)         \
  X(Atan2, atan2, 2)         \
  X(Hypot, hypot, 2)         \
  X(Pow, pow, 2)             \
  X(Fmod, fmod, 2)

enum class MathFunction : std::uint8_t {
#define GK_ENUMERATOR(enumerator, name, arity) enumerator,
  GK_MATH_FUNCTIONS(GK_ENUMERATOR)
#undef GK_ENUMERATOR
};

struct MathInfo {
  MathFunction function;
  const char* name;
  int arity;
};

inline constexpr std::array kMathFunctions = {
#define GK_ROW(enumerator, name, arity) MathInfo{MathFunction::enumerator, #name, arity},
    GK_MATH_FUNCTIONS(GK_ROW)
#undef GK_ROW
};

constexpr const MathInfo& info(MathFunction function) {
  return kMathFunctions[static_cast<int>(function)];
}

}  // namespace gk::ir
