#include "ir/interrupt.h"

#include <cstdint>
#include <ctime>

namespace gk::ir {
namespace {

constexpr std::int64_t kPeriodMilliseconds = 10;

thread_local void (*poll_hook)() = nullptr;
std::int64_t last_asked = 0;

// Passes poll at each node, so the clock is the one that is quickest to read.
std::int64_t milliseconds() {
  timespec now{};
#ifdef CLOCK_MONOTONIC_COARSE
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
  clock_gettime(CLOCK_MONOTONIC, &now);
#endif
  return std::int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1000000;
}

}  // namespace

void poll() {
  if (poll_hook == nullptr) return;
  const std::int64_t now = milliseconds();
  if (now - last_asked < kPeriodMilliseconds) return;
  last_asked = now;
  poll_hook();
}

void set_poll_hook(void (*hook)()) { poll_hook = hook; }

}  // namespace gk::ir
