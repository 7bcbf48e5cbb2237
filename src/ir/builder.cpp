#include "ir/builder.h"

#include <utility>

#include "ir/fold.h"

namespace gk::ir {
namespace {

Node make_node(Op op, Values operands) {
  Node node;
  node.op = op;
  node.operands = std::move(operands);
  return node;
}

}  // namespace

void Builder::move_to_end(Region& region) {
  region_ = &region;
  before_ = region.end();
}

Node& Builder::insert(Op op, Values operands, std::optional<Type> result) {
  Node& node = *region_->insert(before_, make_node(op, std::move(operands)));
  if (result) node.results = {function_->add_value(*result)};
  return node;
}

Value Builder::fold_or_insert(Node node, Type type) {
  if (const Value folded = fold(*function_, node, type)) return folded;
  node.results = {function_->add_value(type)};
  return region_->insert(before_, std::move(node))->result();
}

Value Builder::apply(Op op, Values operands) {
  const bool compares = info(op).signature == Signature::Compare;
  const Type type = compares ? Type::Bool : function_->type(operands.back());
  return fold_or_insert(make_node(op, std::move(operands)), type);
}

Value Builder::convert(Value value, Type type) {
  return fold_or_insert(make_node(Op::Convert, {value}), type);
}

Value Builder::reinterpret(Value value, Type type) {
  return fold_or_insert(make_node(Op::Reinterpret, {value}), type);
}

Value Builder::math(MathFunction function, Values arguments) {
  const Type type = function_->type(arguments.front());
  Node node = make_node(Op::Math, std::move(arguments));
  node.attribute = function;
  return fold_or_insert(std::move(node), type);
}

Value Builder::geometry(Geometry which, int axis) {
  Node& node = insert(Op::Geometry, {}, Type::Int32);
  node.attribute = GeometryQuery{which, axis};
  return node.result();
}

Value Builder::load(Type type, Value pointer, Value offset, int site) {
  Node& node = insert(Op::Load, {pointer, offset}, type);
  node.site = site;
  return node.result();
}

void Builder::store(Value pointer, Value offset, Value value, int site) {
  insert(Op::Store, {pointer, offset, value}).site = site;
}

void Builder::check(Value holds, int site, const Values& details) {
  if (function_->equals(holds, 1)) return;
  Node& node = insert(Op::Check, {holds});
  node.operands.insert(node.operands.end(), details.begin(), details.end());
  node.site = site;
}

void Builder::warn(Value when, Warning warning, int site) {
  if (function_->equals(when, 0)) return;
  Node& node = insert(Op::Warn, {when});
  node.attribute = warning;
  node.site = site;
}

Node& Builder::construct(Op op, Values operands) {
  Node& node = insert(op, std::move(operands));
  node.label = function_->add_label();
  node.regions.resize(op == Op::If ? 2 : 1);
  return node;
}

void Builder::exit(int label, Values values) { insert(Op::Exit, std::move(values)).label = label; }

void Builder::next(Values values) { insert(Op::Next, std::move(values)); }

void Builder::fail(int site, Values details) { insert(Op::Fail, std::move(details)).site = site; }

}  // namespace gk::ir
