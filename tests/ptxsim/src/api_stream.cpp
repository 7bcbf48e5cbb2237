// Driver API: streams and events.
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

Stream& find_stream(Handle stream) { return stream_owner(stream).stream(stream); }

Event& find_event(Handle event) { return owner(&Context::events, event).events.at(event); }

}  // namespace

PTXSIM_API cuStreamCreate(Handle* stream, unsigned flags) {
  return in_context([&](Context& context) {
    check(flags < 2);
    put(stream, driver().new_handle());
    context.streams[*stream] = {&context, flags == 0};
  });
}

PTXSIM_API cuStreamDestroy_v2(Handle stream) {
  return after_init([&] {
    Context& context = owner(&Context::streams, stream);
    run_until(context.stream(stream).last);
    context.streams.erase(stream);
  });
}

PTXSIM_API cuStreamSynchronize(Handle stream) {
  return after_init([&] { wait_for(find_stream(stream)); });
}

PTXSIM_API cuStreamQuery(Handle handle) {
  return after_init([&] {
    Stream& stream = find_stream(handle);
    refuse_capture(stream);
    query(stream.last, *stream.context);
  });
}

PTXSIM_API cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  return after_init([&] {
    check(flags == 0);
    mark(find_stream(stream), find_event(event).recorded);
  });
}

PTXSIM_API cuEventCreate(Handle* event, unsigned flags) {
  return in_context([&](Context& context) {
    constexpr unsigned kDisableTiming = 2;
    check(flags < 8);
    put(event, driver().new_handle());
    context.events[*event] = {!(flags & kDisableTiming)};
  });
}

PTXSIM_API cuEventDestroy_v2(Handle event) {
  return after_init([&] { owner(&Context::events, event).events.erase(event); });
}

PTXSIM_API cuEventRecord(Handle event, Handle stream) {
  return after_init([&] {
    Event& found = look_up(stream_owner(stream).events, event);
    found.recorded = mark(find_stream(stream));
  });
}

PTXSIM_API cuEventSynchronize(Handle event) {
  return after_init([&] { wait_for(find_event(event).recorded, owner(&Context::events, event)); });
}

PTXSIM_API cuEventQuery(Handle event) {
  return after_init([&] { query(find_event(event).recorded, owner(&Context::events, event)); });
}

PTXSIM_API cuEventElapsedTime_v2(float* milliseconds, Handle start, Handle end) {
  return after_init([&] {
    const Event& first = find_event(start);
    const Event& last = look_up(owner(&Context::events, start).events, end);
    check(first.has_timing && last.has_timing && first.recorded && last.recorded, kInvalidHandle);
    check(!first.recorded->stream && !last.recorded->stream, kNotReady);
    put(milliseconds,
        std::chrono::duration<double, std::milli>(last.recorded->passed - first.recorded->passed)
            .count());
  });
}

// Its name before CUDA 12.8.
PTXSIM_API cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}

}  // namespace ptxsim
