// The lattice of types at the places where paths join. An abstract type is held as a model: a value
// whose kind and types are those that a variable has after the join, and whose IR values mean
// nothing.
#pragma once

#include <functional>

#include "front/values/state.h"
#include "ir/builder.h"

namespace gk::front {

class AbstractType {
 public:
  // Widens the model until it can hold `binding`, which may be null. Returns whether it changed.
  // With `keeps_types`, values of different types get a tag (type_tags.h).
  bool join(const ir::Function& function, const Binding* binding, bool keeps_types);

  // The machine values that carry `binding` through the join, converted as need be.
  ir::Values pack(ir::Builder& b, const Binding* binding) const;

  // The binding that such values carry.
  BindingPtr unpack(ir::Function& function, const ir::Values& parts) const;

 private:
  std::optional<Value> value_;
  bool may_be_unset_ = false;
  std::optional<Promise> promise_;
};

// Visits each value of the IR that is part of it, and forgets where its arrays came from.
void for_each_ir_value(Value& value, const std::function<void(ir::Value&)>& visit);

}  // namespace gk::front
