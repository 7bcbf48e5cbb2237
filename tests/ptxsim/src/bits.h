// Moves values in and out of the 64 bits that hold any register.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace ptxsim {

template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// Every reader truncates to its own type, so a writer may leave anything in the upper bits.
template <class T>
T from_bits(uint64_t bits) {
  if constexpr (std::is_same_v<T, double>) {
    return bit_cast<double>(bits);
  } else if constexpr (std::is_same_v<T, float>) {
    return bit_cast<float>(static_cast<uint32_t>(bits));
  } else {
    return static_cast<T>(bits);
  }
}

// Extends by the sign, as `ld` and `cvt` must when the register is wider than their type.
template <class T>
uint64_t to_bits(T value) {
  if constexpr (std::is_same_v<T, double>) {
    return bit_cast<uint64_t>(value);
  } else if constexpr (std::is_same_v<T, float>) {
    return bit_cast<uint32_t>(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

constexpr uint64_t low_bits(uint32_t count) { return count >= 64 ? ~0ull : (1ull << count) - 1; }

constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace ptxsim
