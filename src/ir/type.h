// Machine types. R's logicals, NA and array shapes are built from these by the front end.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace gk::ir {

// Byte is unsigned; the other integers are signed.
enum class Type : std::uint8_t { Bool, Byte, Int32, Int64, Float, Double, Pointer };

constexpr bool is_real(Type type) { return type == Type::Float || type == Type::Double; }
constexpr bool is_integer(Type type) { return type == Type::Int32 || type == Type::Int64; }

constexpr int size_in_bytes(Type type) {
  constexpr std::array<int, 7> kSizes = {1, 1, 4, 8, 4, 8, 8};
  return kSizes[static_cast<int>(type)];
}

constexpr const char* name_of(Type type) {
  constexpr std::array<const char*, 7> kNames = {"bool", "byte", "i32", "i64", "f32", "f64", "ptr"};
  return kNames[static_cast<int>(type)];
}

enum class ArrayKind : std::uint8_t {
  Unknown,  // Not a pointer, not inferred yet, or undefined.
  Array,    // An immutable value, read by `index`. `update` gives a new one.
  Buffer,   // Mutable memory, for `load`, `store` and `atomic`.
  Table     // Constants, which can be read in either way.
};

// What a pointer leads to.
struct ArrayType {
  ArrayKind kind = ArrayKind::Unknown;
  std::optional<Type> element;  // Empty for memory that holds numbers of several types.

  constexpr bool is_known() const { return kind != ArrayKind::Unknown; }
  constexpr bool operator==(const ArrayType& other) const {
    return kind == other.kind && element == other.element;
  }
};

inline constexpr ArrayType kUntypedBuffer{ArrayKind::Buffer, std::nullopt};

// R's NA_real_, as a quiet NaN.
inline constexpr std::uint64_t kNaBits = 0x7ff80000000007a2;

// A size or a position along x, y and z.
using Dim3 = std::array<std::int64_t, 3>;

constexpr std::int64_t volume(const Dim3& size) { return size[0] * size[1] * size[2]; }

}  // namespace gk::ir
