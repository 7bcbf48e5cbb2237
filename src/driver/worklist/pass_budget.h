// How much a worklist program may do in one launch, which should take one time slice.
#pragma once

#include <chrono>

#include "driver/time_slice.h"
#include "runtime/device.h"

namespace gk {

// In the units of Progress::budget. A launch runs at least one pass, however small its budget.
class PassBudget {
 public:
  // `longest` is the length of the program's longest array.
  PassBudget(const runtime::DeviceInfo& device, std::int64_t longest);

  std::int64_t get() const { return budget_; }
  // After a launch that had `left` of its budget over, which is negative if it overspent.
  void follow(std::int64_t left, std::chrono::duration<double> taken);

 private:
  std::int64_t budget_;
};

}  // namespace gk
