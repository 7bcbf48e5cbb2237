// The flat representation: arrays as values, made by loops whose rounds are independent.
//
// An `over` node runs its body for each row and column of an index space. The body is scalar code.
// At its top level, *yields* say what becomes of the values of all the rounds: `collect` makes it a
// map or a filter, and there are `reduce`, `count`, `scatter` and `histogram`. A `scan` gives each
// round what the rounds so far come to. One node may have any number of these, which is how
// operations fuse. An `over` inside another is segmented: it runs once for each outer round.
//
//   %y, %s = over L1 %i < %n, %j < 1 {
//     %x = index %p, %i
//     %e = math exp %x
//     %1 = collect true, %e
//     %2 = reduce sum true, %e
//     exit L1 %1, %2
//   }
//
// Such an array never changes: `update` and `scatter` give a new one. Where a value may share its
// memory with the next, as there and at the edges of constructs, `own` marks it, and a pass decides
// whether it must be copied.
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

// Builds an `over` node. The builder is inside it until `finish()`.
class ParallelForBuilder {
 public:
  // `site` is where it comes from in the code, or 0.
  ParallelForBuilder(Builder& builder, Value rows, Value columns, int site);

  Node& node() const { return node_; }
  Value row() const { return row_; }
  Value column() const { return column_; }
  // The place of this round among all, down the columns.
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
