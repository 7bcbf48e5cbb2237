// Driver API: streams and events. Work is done as it is issued, so waiting only checks handles.
#include "driver.h"

namespace ptxsim {
namespace {

// Streams and events may be waited for, or destroyed, from another device's context.
template <class Map>
Context& owner(Map Context::* objects, Handle handle) {
  for (Context& context : driver().contexts) {
    if (!(context.*objects).count(handle)) continue;
    check(context.fault == kSuccess, context.fault);
    return context;
  }
  throw Error{kInvalidHandle};
}

Context& stream_owner(Handle stream) {
  return is_default_stream(stream) ? driver().current() : owner(&Context::streams, stream);
}

Event& find_event(Handle event) { return owner(&Context::events, event).events.at(event); }

}  // namespace

PTXSIM_API cuStreamCreate(Handle* stream, unsigned flags) {
  return in_context([&](Context& context) {
    check(flags < 2);
    put(stream, driver().new_handle());
    context.streams[*stream] = {};
  });
}

PTXSIM_API cuStreamDestroy_v2(Handle stream) {
  return after_init([&] { owner(&Context::streams, stream).streams.erase(stream); });
}

PTXSIM_API cuStreamSynchronize(Handle stream) {
  return after_init([&] { stream_owner(stream); });
}

PTXSIM_API cuStreamQuery(Handle stream) { return cuStreamSynchronize(stream); }

PTXSIM_API cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  return after_init([&] {
    stream_owner(stream);
    find_event(event);
    check(flags == 0);
  });
}

PTXSIM_API cuEventCreate(Handle* event, unsigned flags) {
  return in_context([&](Context& context) {
    constexpr unsigned kDisableTiming = 2;
    check(flags < 8);
    put(event, driver().new_handle());
    context.events[*event] = {!(flags & kDisableTiming), std::nullopt};
  });
}

PTXSIM_API cuEventDestroy_v2(Handle event) {
  return after_init([&] { owner(&Context::events, event).events.erase(event); });
}

PTXSIM_API cuEventRecord(Handle event, Handle stream) {
  return after_init([&] {
    look_up(stream_owner(stream).events, event).recorded = std::chrono::steady_clock::now();
  });
}

PTXSIM_API cuEventSynchronize(Handle event) {
  return after_init([&] { find_event(event); });
}

PTXSIM_API cuEventQuery(Handle event) { return cuEventSynchronize(event); }

PTXSIM_API cuEventElapsedTime_v2(float* milliseconds, Handle start, Handle end) {
  return after_init([&] {
    const Event& first = find_event(start);
    const Event& last = look_up(owner(&Context::events, start).events, end);
    check(first.has_timing && last.has_timing && first.recorded && last.recorded, kInvalidHandle);
    put(milliseconds,
        std::chrono::duration<double, std::milli>(*last.recorded - *first.recorded).count());
  });
}

// Its name before CUDA 12.8.
PTXSIM_API cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}

}  // namespace ptxsim
