// Makes nodes, folding where it can.
#pragma once

#include "ir/ir.h"

namespace gk::ir {

class Builder {
 public:
  Builder(Function& function, Region& region) : function_(&function) { move_to_end(region); }
  Builder(Function& function, Region& region, Region::iterator before)
      : function_(&function), region_(&region), before_(before) {}

  Function& function() const { return *function_; }
  Region& region() const { return *region_; }
  void move_to_end(Region& region);

  // An operation whose result type follows from its operands.
  Value apply(Op op, Values operands);
  Value add(Value a, Value b) { return apply(Op::Add, {a, b}); }
  Value sub(Value a, Value b) { return apply(Op::Sub, {a, b}); }
  Value mul(Value a, Value b) { return apply(Op::Mul, {a, b}); }
  Value and_(Value a, Value b) { return apply(Op::And, {a, b}); }
  Value or_(Value a, Value b) { return apply(Op::Or, {a, b}); }
  Value not_(Value a) { return apply(Op::Not, {a}); }
  Value equal(Value a, Value b) { return apply(Op::Equal, {a, b}); }
  Value less(Value a, Value b) { return apply(Op::Less, {a, b}); }
  Value less_equal(Value a, Value b) { return apply(Op::LessEqual, {a, b}); }
  Value is_nan(Value a) { return apply(Op::Unordered, {a, a}); }
  Value select(Value condition, Value yes, Value no) {
    return apply(Op::Select, {condition, yes, no});
  }
  Value convert(Value value, Type type);
  Value reinterpret(Value value, Type type);
  Value math(MathFunction function, Values arguments);
  Value geometry(Geometry which, int axis);
  // An integer as a constant of the type of `model`.
  Value like(Value model, std::int64_t number) const {
    return function_->number(function_->type(model), number);
  }

  Value load(Type type, Value pointer, Value offset, int site = 0);
  void store(Value pointer, Value offset, Value value, int site = 0);
  void check(Value holds, int site, const Values& details = {});
  void warn(Value when, Warning warning, int site);

  // An `if`, `block` or `loop` with a new label and empty regions, for the caller to fill.
  Node& construct(Op op, Values operands = {});
  void exit(int label, Values values = {});
  void next(Values values);
  void fail(int site, Values details = {});

  // Any node, as it is. With a type, it gains a result of that type.
  Node& insert(Op op, Values operands, std::optional<Type> result = std::nullopt);

 private:
  Value fold_or_insert(Node node, Type type);

  Function* function_;
  Region* region_ = nullptr;
  Region::iterator before_;
};

}  // namespace gk::ir
