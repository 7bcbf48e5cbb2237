// Which assumptions one call of a whole function does without.
//
// A call begins with those that earlier calls abandoned, and abandons each that it finds wrong. Its
// rerun is cautious: it also does without the optional claims, which could fail in turn.
// More general code can meet limits that the usual code does not, so a call that fails in code
// which it owes to caution or to earlier calls begins again without that. Only a call that succeeds
// changes what later calls assume.
//
// It also notes in the disk cache which check failed in the first run of some code. A first call
// in another process then skips that run if its inputs have the same sizes. Others do not, or one
// odd call would leave every later process with the slower code.
#pragma once

#include "driver/specialise.h"
#include "runtime/digest.h"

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

  // After a run that lacked memory: those that may have asked for too much. Gives whether any did.
  bool abandon_sizes(const Specialisation& code);

  // Before the first run of this code: whether it failed for a call like this one. If so, that
  // assumption is abandoned, as if by an earlier call.
  bool recalls_failure(const Specialisation& code, const std::vector<SEXP>& arguments);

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

  const Specialisation* untried_ = nullptr;  // The latest code for which the disk had no failure,
  runtime::Digest untried_key_{};            // and the key that it would have had.
  std::vector<std::pair<runtime::Digest, int>> failed_sites_;
};

}  // namespace gk
