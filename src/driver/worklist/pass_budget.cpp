#include "driver/worklist/pass_budget.h"

#include <algorithm>

namespace gk {
namespace {

// Until a launch has been timed, the budget is a guess: so many passes, or as many as go over so
// many elements. Most small programs then need just one launch.
constexpr std::int64_t kFirstPasses = 32;
constexpr std::int64_t kFirstElements = 1 << 26;

// Later passes may be slower than those that were timed, so the budget grows by steps, to a limit.
constexpr std::int64_t kMaxGrowth = 2;
constexpr std::int64_t kMaxBudget = 4096;

}  // namespace

// With a watchdog, a wrong guess would cost the process its GPU.
PassBudget::PassBudget(const runtime::DeviceInfo& device, std::int64_t longest)
    : budget_(device.has_watchdog
                  ? 1
                  : std::clamp<std::int64_t>(kFirstElements / (longest + 1), 1, kFirstPasses)) {}

void PassBudget::follow(std::int64_t left, std::chrono::duration<double> taken) {
  // A launch that stopped early for a list to grow says little about the rate.
  if (left > 0 && taken < kTimeSlice) return;
  const auto most = static_cast<double>(std::min(kMaxGrowth * budget_, kMaxBudget));
  const auto spent = static_cast<double>(budget_ - left);
  const double affordable = taken.count() > 0 ? spent * (kTimeSlice / taken) : most;
  budget_ = static_cast<std::int64_t>(std::clamp(affordable, 1.0, most));
}

}  // namespace gk
