#include "instruction_kind.h"

#include <algorithm>
#include <unordered_map>

#include "syntax.h"

namespace ptxsim {
namespace {

// By the type of the operands.
struct Kinds {
  Kind narrow, wide, f32, f64;
};

std::unordered_map<std::string_view, Kinds> kinds_by_opcode() {
  std::unordered_map<std::string_view, Kinds> table;
  const auto add = [&](std::initializer_list<std::string_view> opcodes, Kinds kinds) {
    for (const std::string_view opcode : opcodes) table[opcode] = kinds;
  };
  const auto always = [](Kind kind) { return Kinds{kind, kind, kind, kind}; };
  add({"mov", "cvta", "ld", "ldu", "st", "atom", "red", "membar", "fence"}, always(Kind::kFree));
  add({"bra", "brx", "call", "ret", "exit"}, always(Kind::kBranch));
  add({"bar", "barrier", "shfl", "vote", "match", "redux"}, always(Kind::kCollective));
  add({"popc", "clz", "brev", "bfind", "sin", "cos", "lg2", "ex2", "tanh", "rsqrt"},
      always(Kind::kSpecial));
  add({"neg", "abs"}, {Kind::kSimple, Kind::kWide, Kind::kFree, Kind::kFree});
  add({"selp", "copysign"}, {Kind::kSimple, Kind::kWide, Kind::kSimple, Kind::kWide});
  add({"mul", "mad"}, {Kind::kSimple, Kind::kWideProduct, Kind::kSimple, Kind::kDouble});
  add({"div", "rem", "rcp", "sqrt"},
      {Kind::kQuotient, Kind::kWideQuotient, Kind::kSingleQuotient, Kind::kDoubleQuotient});
  add({"cvt"}, {Kind::kFree, Kind::kFree, Kind::kSpecial, Kind::kSpecial});
  return table;
}

}  // namespace

Kind kind_of(const Statement& statement) {
  static const auto table = kinds_by_opcode();
  const auto found = table.find(statement.opcode);
  const Kinds kinds = found != table.end()
                          ? found->second
                          : Kinds{Kind::kSimple, Kind::kWide, Kind::kSimple, Kind::kDouble};
  const auto has = [&](std::string_view modifier) {
    return std::count(statement.modifiers.begin(), statement.modifiers.end(), modifier) > 0;
  };
  if (has("approx")) return Kind::kSpecial;
  if (has("f64")) return kinds.f64;
  if (has("f32")) return kinds.f32;
  return has("s64") || has("u64") || has("b64") ? kinds.wide : kinds.narrow;
}

}  // namespace ptxsim
