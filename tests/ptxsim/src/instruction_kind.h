// Sorts PTX instructions by what they cost once ptxas has made them into machine code.
#pragma once

#include <cstdint>

namespace ptxsim {

struct Statement;

enum class Kind : uint8_t {
  kFree,  // Moves, and whatever else becomes part of another instruction.
  kSimple,
  kWide,  // On 64-bit integers, which take two registers.
  kWideProduct,
  kQuotient,
  kWideQuotient,
  kSingleQuotient,
  kDouble,
  kDoubleQuotient,
  kSpecial,  // Approximations, conversions and bit counts.
  kCollective,
  kBranch,
  kFence,
  kLoad,
  kStore,
  kAtomic,
};

// For one warp. These are estimates, which no card has confirmed.
struct Cost {
  uint8_t instructions;
  uint8_t doubles;   // Those of them that the double-precision units run,
  uint8_t specials;  // and those that the special function units do.
  uint16_t latency;  // In cycles. An access to memory adds its own.
};

constexpr Cost cost_of(Kind kind) {
  constexpr Cost kCosts[] = {
      {0, 0, 0, 0},     // kFree
      {1, 0, 0, 5},     // kSimple
      {2, 0, 0, 9},     // kWide
      {4, 0, 0, 15},    // kWideProduct
      {20, 0, 3, 130},  // kQuotient
      {70, 0, 3, 350},  // kWideQuotient
      {9, 0, 1, 50},    // kSingleQuotient
      {1, 1, 0, 8},     // kDouble
      {16, 8, 1, 120},  // kDoubleQuotient
      {1, 0, 1, 20},    // kSpecial
      {1, 0, 0, 25},    // kCollective
      {1, 0, 0, 10},    // kBranch
      {2, 0, 0, 500},   // kFence
      {1, 0, 0, 0},     // kLoad
      {1, 0, 0, 0},     // kStore
      {1, 0, 0, 0},     // kAtomic
  };
  return kCosts[static_cast<int>(kind)];
}

// kFree for an instruction on memory, whose rule knows better.
Kind kind_of(const Statement& statement);

}  // namespace ptxsim
