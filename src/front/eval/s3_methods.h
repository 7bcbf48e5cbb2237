// Compiled code calls no S3 methods, so where R would call one, the code is refused.
#pragma once

#include <deque>

#include "front/eval/builtin.h"
#include "front/eval/operands.h"

namespace gk::front {

class S3Methods : public Part {
 public:
  using Part::Part;

  // Restarts if the object has a class that is new, and that may have methods.
  void meet_classes(const Value& object);
  // Refuses if R would call a method of one of these generics.
  void refuse_methods(const std::vector<std::string>& generics, const Value& object);
  // The same for a call. What it must evaluate to tell is added to `evaluated`.
  void refuse_methods(const Builtin& builtin, const std::vector<Argument>& arguments,
                      std::deque<EvaluatedOperand>& evaluated);

 private:
  bool has_method(const std::string& name);

  std::set<std::pair<SEXP, SEXP>> sought_methods_;  // By environment and name.
};

}  // namespace gk::front
