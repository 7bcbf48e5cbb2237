// What a whole function returns. Each way out has a result of its own, so they need not be alike.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

class Results : public Part {
 public:
  using Part::Part;

  // Describes a value of which R is to have a copy, and adds what it needs to the operands.
  Result describe_lent(const Value& value, ir::Values& operands,
                       const std::vector<std::pair<int, Value>>& outputs = {});
  [[noreturn]] void return_from_function(const Value& value, bool is_return = false);
  // Notes each `if` whose value is that of the code.
  void find_tails(SEXP code);
  // Whether the value of this `if` is the result.
  bool is_tail(SEXP call) const;

 private:
  std::set<SEXP> tails_;
};

}  // namespace gk::front
