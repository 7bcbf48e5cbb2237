// What R does often turns on the data: whether lengths are equal, whether a subscript is negative.
// A whole function is compiled for the usual answer, with a check. It changes nothing outside
// itself, so if the check fails it can be compiled without that assumption and run again. That code
// serves later calls too, so it must give the same values, types and random draws.
//
// A kernel cannot start again, so there a failed check is an error.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

class Speculation : public Part {
 public:
  Speculation(Lowering& lowering, const std::set<Assumption>& abandoned)
      : Part(lowering), abandoned_(abandoned) {}

  // Whether the code here may assume this.
  bool may_speculate(const std::string& claim);
  // Checks the assumption. With `everywhere`, a failure here turns it off at all sites.
  void assume(ir::Value holds, const std::string& claim, bool everywhere = false);
  // Both at once. Returns whether the code that follows can rely on it.
  bool speculate(ir::Value holds, const std::string& claim);
  bool is_abandoned(const Assumption& assumption);

 private:
  Assumption assumption_here(const std::string& claim) const;

  const std::set<Assumption>& abandoned_;
};

}  // namespace gk::front
