#include "ir/arrays.h"

namespace gk::ir {

ParallelForBuilder::ParallelForBuilder(Builder& builder, Value rows, Value columns, int site)
    : b_(builder), outside_(builder), node_(builder.construct(Op::ParallelFor, {rows, columns})) {
  Function& f = b_.function();
  node_.parameters = {f.add_value(Type::Int64), f.add_value(Type::Int64)};
  node_.site = site;
  node_.attribute = OriginId{static_cast<int>(f.origins.size())};
  f.origins.push_back({site});
  b_.move_to_end(node_.regions[0]);
  row_ = node_.parameters[0];
  column_ = f.equals(columns, 1) ? b_.like(rows, 0) : node_.parameters[1];
  if (f.equals(rows, 1) && !f.equals(columns, 1)) {  // One row runs as one column.
    node_.operands = {columns, rows};
    column_ = std::exchange(row_, b_.like(rows, 0));
  }
  offset_ = b_.apply(Op::Offset, {row(), column_, rows});
}

Value ParallelForBuilder::collect(const Values& parts, Value keeps) {
  Values operands = {keeps ? keeps : b_.function().boolean(true)};
  operands.insert(operands.end(), parts.begin(), parts.end());
  return yield(Op::Collect, std::move(operands), Type::Pointer);
}

Value ParallelForBuilder::yield(Op op, Values operands, Type type, Monoid monoid) {
  Node& inner = b_.insert(op, std::move(operands), type);
  if (op == Op::Reduce || op == Op::Histogram) inner.attribute = monoid;
  yields_.push_back(inner.result());
  return node_.results.emplace_back(b_.function().add_value(type));
}

void ParallelForBuilder::finish() {
  b_.exit(node_.label, yields_);
  b_ = outside_;
}

Value index(Builder& b, Type type, Value array, Value offset) {
  return b.insert(Op::Index, {array, offset}, type).result();
}

Node& make_array(Builder& b, Op op, Type element, Values operands) {
  Node& node = b.insert(op, std::move(operands), Type::Pointer);
  node.element = element;
  return node;
}

}  // namespace gk::ir
