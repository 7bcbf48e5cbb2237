// Arguments that dispatch has evaluated already. R evaluates an argument once, so the handler or
// function that is then called must get the value in place of evaluating the code again.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

struct Operand {
  SEXP code;
  const Frame* frame;
  Value value;
};

// While it lasts, the next evaluation of this code in this frame gives the value.
class EvaluatedOperand {
 public:
  EvaluatedOperand(Lowering& cx, SEXP code, Value value);
  EvaluatedOperand(const EvaluatedOperand&) = delete;
  EvaluatedOperand& operator=(const EvaluatedOperand&) = delete;
  ~EvaluatedOperand() { stack_.pop_back(); }

 private:
  std::vector<Operand>& stack_;
};

class Operands : public Part {
 public:
  using Part::Part;

  // The position of the code's value, if it has one in the current frame.
  std::optional<std::size_t> find(SEXP code) const;
  Value take(std::size_t position);
  const std::vector<Operand>& all() const { return stack_; }
  void restore(const std::vector<Operand>& earlier) { stack_ = earlier; }

 private:
  friend class EvaluatedOperand;

  std::vector<Operand> stack_;
};

// Code that stands for an evaluated operand, any number of times.
SEXP placeholder(std::size_t position);

}  // namespace gk::front
