// Where paths join. A model is a binding whose machine values do not matter: it gives the kind and
// types that the variable has after the join.
#pragma once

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

}  // namespace gk::front
