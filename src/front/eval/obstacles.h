// Why a whole function cannot be compiled. Where R cannot take over, lowering goes on past each
// statement that is refused, so that the user hears of all the obstacles at once.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

class Obstacles : public Part {
 public:
  using Part::Part;

  // Lowers the definition. A whole function that has no code gets the reason instead.
  Program run();
  // Whether every lowering of the same call would meet the first obstacle, whatever it assumed.
  bool is_unavoidable() const { return is_unavoidable_; }

  Value lower_statement(SEXP statement);

 private:
  void add(const UserError& refusal);
  void skip(SEXP code);

  std::vector<Site> found_;
  bool is_unavoidable_ = false;
};

}  // namespace gk::front
