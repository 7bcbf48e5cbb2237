// Not the driver's: how a test makes calls fail, and sees what was done and what is still held.
#include <utility>

#include "cost_model.h"
#include "driver.h"

namespace ptxsim {

PTXSIM_API ptxsim_fail_call(int* countdown) {
  const std::lock_guard<std::mutex> lock(driver().mutex);
  std::swap(*countdown, driver().calls_until_failure);
  return kSuccess;
}

PTXSIM_API ptxsim_cap_memory(const double* bytes) {
  const std::lock_guard<std::mutex> lock(driver().mutex);
  driver().memory.set_cap(static_cast<uint64_t>(std::min<double>(*bytes, 1e18)));
  return kSuccess;
}

PTXSIM_API ptxsim_holdings(double* counts) {
  const std::lock_guard<std::mutex> lock(driver().mutex);
  std::fill_n(counts, 5, 0);
  counts[1] = driver().memory.pinned_count();
  for (const Context& context : driver().contexts) {
    counts[0] += driver().memory.used(context.device);
    counts[2] += context.modules.size();
    counts[3] += context.streams.size();
    counts[4] += context.events.size() + context.graphs.size() + context.executable_graphs.size();
  }
  return kSuccess;
}

PTXSIM_API ptxsim_started(int* counts) {
  const std::lock_guard<std::mutex> lock(driver().mutex);
  counts[0] = driver().process != 0;
  counts[1] = 0;
  for (const Context& context : driver().contexts) counts[1] += context.retained > 0;
  return kSuccess;
}

PTXSIM_API ptxsim_work(double* counts) {
  const std::lock_guard<std::mutex> lock(driver().mutex);
  for (Context& context : driver().contexts) context.drain();
  counts[0] = static_cast<double>(driver().launches);
  counts[1] = static_cast<double>(driver().atomics);
  return kSuccess;
}

PTXSIM_API ptxsim_trace(const char* const* path) {
  return guarded([&] {
    for (Context& context : driver().contexts) context.drain();
    driver().timeline.trace_to(*path);
  });
}

PTXSIM_API ptxsim_rates(double* rates) {
  return guarded([&] {
    const Card& c = card();
    Step empty{Action::kLaunch};
    empty.blocks = empty.resident_blocks = 1;
    const double wait = host_seconds({Action::kWait});
    rates[0] = c.memory_bytes_per_second();
    rates[1] = c.multiprocessors * c.double_lanes * c.hertz();
    rates[2] = c.link_bytes_per_second;
    rates[3] = host_seconds(empty) + device_seconds(empty) + wait;
    rates[4] = wait;
  });
}

}  // namespace ptxsim
