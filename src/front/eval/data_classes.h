// Factors, dates, times and durations in a kernel. The code works on their stored numbers, which
// gives R's answer for some functions and not for others. So each value carries the classes that it
// may have, and each call of one of R's functions gives its result a class or is refused.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "front/values/value.h"

namespace gk::front {

class Call;
class Lowering;

struct DataClass {
  enum class Kind : std::uint8_t { Plain, Factor, Date, Time, Duration };
  Kind kind = Kind::Plain;
  std::string units{};  // What the stored numbers count, as `units()` spells it.
  bool is_ordered = false;
  AccessPath source{};  // Of a factor, whose levels are read only if the code depends on them.
};

// Members of a ClassSet that are not positions in `Lowering::data_classes`.
inline constexpr int kPlainNumber = -1;
inline constexpr int kPlainLogical = -2;
inline constexpr int kPlainNa = -3;  // The constant, which is also an NA of any class.
inline constexpr int kNoElements = -4;

// Those of an input, under guards.
ClassSet import_classes(Lowering& cx, const AccessPath& source, SEXP object);

// The value's own, or else the one of the four above that describes it.
ClassSet classes_for_rules(const ir::Function& function, const Value& value);

// Those of a variable that has `model` on some paths and `value` on another.
ClassSet join_classes(const ir::Function& function, const Value& model, const Value& value);

// Of a call's result, given those of its operands in the order of their evaluation; nothing if the
// result keeps its own. Refuses if R's answer is not that of the stored numbers.
std::optional<ClassSet> result_classes(Lowering& cx, const Callable& callee,
                                       const std::vector<ClassSet>& operands);

// For a function that otherwise sees only the stored numbers.
void refuse_factors(Lowering& cx, const Callable& callee, const std::vector<ClassSet>& operands);

// Whether it may be of this kind.
bool may_be(const Lowering& cx, const ClassSet& classes, DataClass::Kind kind);

// Refuses unless an atomic operation can combine the value with an element of the array.
void require_same_meaning(Lowering& cx, const Call& call, const Value& array, const Value& value);

}  // namespace gk::front
