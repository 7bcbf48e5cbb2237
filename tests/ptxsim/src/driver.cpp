#include "driver.h"

#include <unistd.h>

namespace ptxsim {

Stream& Context::stream(Handle handle) {
  return is_default_stream(handle) ? default_stream : look_up(streams, handle);
}

void Context::drain() {
  run_until(default_stream.last);
  for (auto& [handle, other] : streams) run_until(other.last);
}

Driver::Driver() {
  for (int device = 0; device < kDeviceCount; ++device) contexts[device].device = device;
}

// A child forked after cuInit cannot use the real driver either.
void Driver::check_initialized() const { check(process == getpid(), kNotInitialized); }

Context& Driver::primary(int device) {
  check(device >= 0 && device < kDeviceCount, kInvalidDevice);
  return contexts[device];
}

Context& Driver::current() {
  check(!context_stack().empty(), kInvalidContext);
  Context& context = *context_stack().back();
  check(context.retained > 0, kContextIsDestroyed);
  check(context.fault == kSuccess, context.fault);
  return context;
}

// Never destroyed, because a caller's own destructors may free memory as the process ends.
Driver& driver() {
  static Driver* const instance = new Driver;
  return *instance;
}

// For the same reason, a thread's stack outlives its thread-local destructors.
std::vector<Context*>& context_stack() {
  thread_local std::vector<Context*>* const stack = &driver().stacks.emplace_back();
  return *stack;
}

}  // namespace ptxsim
