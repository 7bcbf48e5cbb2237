// A string is 64 bits. Most are the address of R's own copy, so that a character vector is passed
// as it stands. The names that R would make from numbers stay numbers until they are returned.
#pragma once

#include "front/values/scalars.h"

namespace gk::front {

// In the low three bits, where an address has zeros. A double makes room for the lowest alone, by
// giving up a bit of its exponent.
enum class StringForm : std::uint8_t {
  Address = 0,
  Double = 1,
  Integer = 2,
  Percentage = 4,
  Interval = 6
};
inline constexpr int kFormBits = 3;
// Above this, but for a double, is the number of a prefix, such as the "a" of `c(a = 1:2)`.
inline constexpr int kPrefixShift = 48;
// A percentage is a probability in these units.
inline constexpr double kPercentageUnit = 1e-12;

// It lasts as long as the process.
SEXP interned(const std::string& text);

// Whether it is the address of such a string, or of NA or "".
bool is_interned(std::int64_t address);

constexpr bool is_address(std::int64_t code) {
  return (code & ((1 << kFormBits) - 1)) == 0 && code >> kPrefixShift == 0;
}
inline SEXP chars_at(std::int64_t address) {
  return reinterpret_cast<SEXP>(address);  // NOLINT(performance-no-int-to-ptr)
}

Scalar string_constant(ir::Builder& b, SEXP chars);
inline Scalar string_constant(ir::Builder& b, const std::string& text) {
  return string_constant(b, interned(text));
}
inline Scalar string_of(ir::Builder& b, const Text& text) {
  return text.passed() ? known(b, RType::String, text.passed()) : string_constant(b, text.text());
}
// Of a character vector.
Value literal_strings(ir::Builder& b, SEXP strings);
// `number` has at most 44 bits and a sign.
Scalar tagged(ir::Builder& b, ir::Value number, StringForm form);
// As `as.character()`. The scalar is neither raw nor complex.
Scalar to_string(ir::Builder& b, const Scalar& number);
// Of a string in the form of a double: that double, and whether it was too large or small to keep.
ir::Value double_of_string(ir::Builder& b, ir::Value code);
ir::Value is_lost_double(ir::Builder& b, ir::Value code);
// The name that `quantile()` gives a probability.
Scalar to_percentage(ir::Builder& b, ir::Value probability);

// The numbers' strings that R would spell as this text, unless that is hard to tell.
std::optional<std::vector<Scalar>> other_forms(ir::Builder& b, const std::string& text);

// The vector that R is to see. `prefixes` are the program's.
SEXP decode_strings(const std::int64_t* codes, R_xlen_t length,
                    const std::vector<std::string>& prefixes);

}  // namespace gk::front
