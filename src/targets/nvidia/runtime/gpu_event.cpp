#include "targets/nvidia/runtime/gpu_event.h"

namespace gk::nvidia {

GpuEvent::GpuEvent(cuda::Context context, bool is_timed) : context_(context) {
  const CurrentContext current(context_);
  check(driver().create_event(&handle_, is_timed ? 0 : cuda::kEventDisableTiming),
        "create an event");
}

GpuEvent::~GpuEvent() {
  release_in(context_, [&] { driver().destroy_event(handle_); });
}

void GpuEvent::record(cuda::Stream stream) {
  const CurrentContext current(context_);
  check(driver().record_event(handle_, stream), "record the event");
  is_recorded_ = true;
}

void GpuEvent::hold_back(cuda::Stream stream) const {
  check(driver().wait_for_event(stream, handle_, 0), "make the stream wait");
}

void GpuEvent::wait() const {
  if (!is_recorded_) return;
  const CurrentContext current(context_);
  check(driver().synchronize_event(handle_), "wait for the event");
}

double GpuEvent::seconds_since(const Event& start) const {
  const CurrentContext current(context_);
  float milliseconds = 0;
  check(driver().elapsed(&milliseconds, dynamic_cast<const GpuEvent&>(start).handle_, handle_),
        "time the events");
  return milliseconds / 1000.0;
}

}  // namespace gk::nvidia
