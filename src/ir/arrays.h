// The array phase of the IR: arrays are values, made by loops whose iterations are independent.
//
// A `parallel_for` runs its body, which is scalar code, for each row and column of an index space.
// At the top level of the body, *yields* say what becomes of the values of all the iterations:
// `collect` makes the loop a map or a filter, and the others are `reduce`, `count`, `scatter`,
// `histogram` and `place`. A `scan` gives each iteration the total so far. One loop may have any
// number of these, which is how operations fuse. A `parallel_for` inside another is segmented: it
// runs once for each outer iteration.
//
//   %y: array<f64>, %s: f64 = parallel_for L1 %i < %n, %j < 1 {
//     %x: f64 = index %p, %i
//     %e: f64 = math exp %x
//     %1: array<f64> = collect true, %e
//     %2: f64 = reduce sum true, %e
//     exit L1 %1, %2
//   }
//
// An array never changes: `update` and `scatter` give a new one. They *consume* their operand, as
// do the jumps that pass an array on, so that operand must come from a `move_or_copy`. The pass
// assign_memory decides which of those must copy.
#pragma once

#include "ir/builder.h"

namespace gk::ir {

// More elements than R allows in a vector that fits any machine.
inline constexpr std::int64_t kMaxLength = std::int64_t{1} << 48;

constexpr bool is_yield(Op op) {
  return op == Op::Collect || op == Op::Reduce || op == Op::Count || op == Op::Scatter ||
         op == Op::Histogram || op == Op::Place;
}

// The type of what a monoid gives for values of this type.
constexpr Type result_type(Monoid monoid, Type type) {
  return monoid == Monoid::WhichMin ? Type::Int64 : type;
}

enum class LibraryOperand : std::uint8_t {
  Number,  // An i64.
  Data,    // An array of the node's element type.
  Ranks    // An array of i64s.
};

struct LibrarySignature {
  int arity;
  std::array<LibraryOperand, 8> operands;  // The first is the length of the result.
  std::optional<Type> result;              // Its element type, if that is not the node's.
};

// In the order of Library.
inline constexpr auto kLibrarySignatures = [] {
  constexpr LibraryOperand kNumber = LibraryOperand::Number;
  constexpr LibraryOperand kData = LibraryOperand::Data;
  return std::array{
      // Sort takes the keys.
      LibrarySignature{2, {kNumber, kData}, {}},
      // Order also takes a bound: 0, or else the keys are integers from 0 to below it.
      LibrarySignature{3, {kNumber, kData, kNumber}, Type::Int32},
      // Select takes the keys, their number, and the ranks that are wanted.
      LibrarySignature{4, {kNumber, kData, kNumber, LibraryOperand::Ranks}, {}},
      // Product takes two matrices, whether each is transposed, and its rows, terms and columns.
      LibrarySignature{
          8, {kNumber, kData, kData, kNumber, kNumber, kNumber, kNumber, kNumber}, {}}};
}();
static_assert(kLibrarySignatures.size() == kLibraryNames.size());

constexpr const LibrarySignature& signature_of(Library routine) {
  return kLibrarySignatures[static_cast<int>(routine)];
}

// Builds a `parallel_for`. The builder is inside it until `finish()`.
class ParallelForBuilder {
 public:
  // `site` is where it comes from in the code, or 0.
  ParallelForBuilder(Builder& builder, Value rows, Value columns, int site);

  Node& node() const { return node_; }
  Value row() const { return row_; }
  Value column() const { return column_; }
  // The position of this iteration in column-major order.
  Value offset() const { return offset_; }

  // These two give the node's result, for use after it.
  Value collect(const Values& parts, Value keeps = {});
  Value yield(Op op, Values operands, Type type, Monoid monoid = Monoid::Add);
  void finish();

 private:
  Builder& b_;
  const Builder outside_;
  Node& node_;
  Value row_;
  Value column_;
  Value offset_;
  Values yields_;
};

Value index(Builder& b, Type type, Value array, Value offset);
// A node that makes an array of this type.
Node& make_array(Builder& b, Op op, Type element, Values operands);
inline Value move_or_copy(Builder& b, Type element, Value array, Value length) {
  return make_array(b, Op::MoveOrCopy, element, {array, length}).result();
}

}  // namespace gk::ir
