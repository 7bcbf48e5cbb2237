// The types of R's data, and how each is stored.
#pragma once

#include <array>
#include <cstdint>

#include "ir/type.h"

namespace gk::ir {

// From Logical on, each can stand for those before it. Strings exist only in whole functions.
enum class RType : std::uint8_t { Raw, Logical, Integer, Int64, Float, Double, Complex, String };

struct RTypeInfo {
  const char* name;  // As the R code of the package spells it.
  const char* noun;  // For messages.
  Type stored;
  int parts = 1;  // How many of those make one element.
};

inline constexpr std::array<RTypeInfo, 8> kRTypes = {{
    {"raw", "raw", Type::Byte},
    {"logical", "logical", Type::Int32},
    {"integer", "integer", Type::Int32},
    {"int64", "64-bit integer", Type::Int64},
    {"float", "float", Type::Float},
    {"double", "double", Type::Double},
    {"complex", "complex", Type::Double, 2},
    {"character", "character", Type::Int64},
}};

constexpr const RTypeInfo& info(RType type) { return kRTypes[static_cast<int>(type)]; }
constexpr bool is_real(RType type) { return type == RType::Float || type == RType::Double; }

}  // namespace gk::ir
