// Which assumptions one call of a whole function does without.
//
// A call begins with those that earlier calls abandoned, and abandons each that it finds wrong. Its
// rerun is cautious: it also does without the optional claims, which could fail in turn.
// More general code can meet limits that the usual code does not, so a call that fails in code
// which it owes to caution or to earlier calls begins again without that. Only a call that succeeds
// changes what later calls assume.
#pragma once

#include "driver/specialise.h"

namespace gk {

class Speculation {
 public:
  explicit Speculation(SEXP function)
      : function_(function), inherited_(abandoned_assumptions(function)), abandoned_(inherited_) {}

  const Assumptions& abandoned() const { return abandoned_; }

  // The assumption that is checked at this site.
  void abandon(const Specialisation& code, int site);
  // Those that the front end left out of this program, since the arguments refute them.
  void abandon_refuted(const front::Program& program);
  // The same as `abandon()`, when it took a run to find it wrong.
  void abandon_for_rerun(const Specialisation& code, int site);

  // After a failure of this program, or with none after a refusal: whether to try again.
  bool starts_afresh(const front::Program* program);

  // Those of the program's `observed` claims whose bits are set.
  void abandon_observed(const front::Program& program, std::uint64_t false_claims);

  void commit() const;

 private:
  bool drops_caution(const front::Program* program);
  void change(const std::function<void(std::set<front::Assumption>&)>& edit);

  SEXP function_;
  Assumptions inherited_;  // Null once the call has started afresh.
  Assumptions abandoned_;
  bool may_be_cautious_ = true;  // Until that has met a limit.
};

}  // namespace gk
