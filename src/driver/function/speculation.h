// Which guesses one call of a whole function does without.
//
// A call begins with those that earlier calls abandoned, and abandons each that it finds wrong.
// More general code can meet limits that the usual code does not, so a call that fails in code
// which it owes to earlier calls begins again with every guess. Only a call that succeeds leaves
// its mark.
#pragma once

#include "driver/specialise.h"

namespace gk {

class Speculation {
 public:
  explicit Speculation(SEXP function)
      : function_(function), inherited_(abandoned_guesses(function)), abandoned_(inherited_) {}

  const Assumptions& abandoned() const { return abandoned_; }

  // The guess that is checked at this site.
  void abandon(const Specialisation& code, int site);

  // After a failure of this program, or with none after a refusal: whether to try again.
  bool starts_afresh(const front::Program* program);

  void commit() const;

 private:
  SEXP function_;
  Assumptions inherited_;  // Null once the call has started afresh.
  Assumptions abandoned_;
};

}  // namespace gk
