// What the primitives that make loops have in common.
#pragma once

#include "front/builtins/families.h"

namespace gk::front {

// An argument that is a function of an offset or of an element.
class RuleArgument {
 public:
  RuleArgument(Lowering& cx, const Call& call, const char* formal);

  Value operator()(const std::vector<Value>& values) const;
  Value at(ir::Value offset) const { return (*this)({known(cx_.b, RType::Int64, offset)}); }

 private:
  Lowering& cx_;
  SEXP code_;
  Callable callee_;
};

// The rows and columns of a loop over its elements.
std::pair<ir::Value, ir::Value> space_for(Lowering& cx, const Value& x);

// The iterations must be independent.
void parallel_for(Lowering& cx, std::pair<ir::Value, ir::Value> space,
                  const std::function<void(ir::ParallelForBuilder&)>& body);

}  // namespace gk::front
