// What R does often turns on the data: whether lengths are equal, whether a subscript is negative.
// A whole function is compiled for the usual answer, with a check. It changes nothing outside
// itself, so if the check fails it can be compiled without that assumption and run again. That code
// serves later calls too, so it must give the same values, types and random draws.
//
// A kernel cannot start again, so there a failed check is an error.
#pragma once

#include <map>

#include "front/eval/part.h"

namespace gk::front {

// Each makes one piece of code serve where there would be many, but leaves less known about it.
enum class Shortcut : std::uint8_t {
  StringsAreData,  // A string that is passed is not compiled in.
  ColumnsAreAlike  // A loop goes over the many columns of a data frame.
};

// That the code of a lazy argument can be evaluated before the loop that uses it.
Assumption cannot_fail(SEXP argument);

class Speculation : public Part {
 public:
  Speculation(Lowering& lowering, const std::set<Assumption>& abandoned)
      : Part(lowering), abandoned_(abandoned) {}

  // Whether the code here may assume this. A claim `is_optional` if the general code serves as
  // well,
  // and is not much slower. A rerun makes no such claim (see `first_run()`) unless the arguments
  // confirm it, so that they cannot fail in turn.
  bool may_speculate(const std::string& claim, bool is_optional = false);
  // Checks the assumption. With `everywhere`, a failure here turns it off at all sites.
  void assume(ir::Value holds, const std::string& claim, bool everywhere = false);
  // Ends the region, on the assumption that the code does not come here.
  void assume_unreached(const std::string& claim);
  // The first two at once. Returns whether the code that follows can rely on it.
  bool speculate(ir::Value holds, const std::string& claim, bool is_optional = false);
  bool is_abandoned(const Assumption& assumption);

  // Whether to take a shortcut that has no check of its own. If the code that follows is refused,
  // or meets a limit of the compiler's as it runs, the function is lowered again without it.
  bool takes(Shortcut shortcut);
  void begin();
  // An i64 with a bit for each of `Program::observed` that is false; no value if there are none.
  ir::Value false_claims();
  // Once all the code is lowered.
  void finish();

 private:
  Assumption assumption_here(const std::string& claim) const;

  bool is_allowed(const Assumption& assumption);
  // Whether this is a rerun that leaves out this optional claim.
  bool is_left_out_of_rerun(const Assumption& assumption);
  void observe(ir::Value holds, const Assumption& assumption);

  const std::set<Assumption>& abandoned_;
  bool is_observing_ = false;
  std::map<Shortcut, int> shortcuts_;  // Those taken, and how many sites there were before each.
};

}  // namespace gk::front
