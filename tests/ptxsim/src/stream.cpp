#include "stream.h"

#include "driver.h"

namespace ptxsim {
namespace {

// A real queue is finite too, and makes its caller wait when it is full.
constexpr size_t kQueueLength = 1024;

void run_first(Stream& stream) {
  Stream::Entry entry = std::move(stream.pending.front());
  stream.pending.pop_front();
  Position& end = *entry.end;
  for (const Point& earlier : entry.after) {
    run_until(earlier);
    end.passed = std::max(end.passed, earlier->passed);
    end.modelled = std::max(end.modelled, earlier->modelled);
  }
  end.stream = nullptr;
  if (!entry.work || stream.context->fault != kSuccess) return;
  const WallTime start = std::chrono::steady_clock::now();
  try {
    entry.work->run(entry.work->step);
    end.modelled = driver().timeline.run(entry.work->step, stream.context->device, end.modelled);
  } catch (const Error& fault) {
    std::fprintf(stderr, "ptxsim: %s\n", fault.message.c_str());
    stream.context->fault = fault.result;
  }
  end.passed += std::chrono::steady_clock::now() - start;
}

Point append(Stream& stream, std::optional<Work> work, Point after) {
  if (work) driver().timeline.submit(work->step);
  Stream::Entry entry{std::move(work), {}, std::make_shared<Position>(Position{&stream})};
  entry.end->modelled = driver().timeline.now();
  const auto follow = [&](const Point& point) {
    if (point) entry.after.push_back(point);
  };
  Stream& legacy = stream.context->default_stream;
  if (&stream == &legacy) {
    for (auto& [handle, other] : stream.context->streams) {
      if (!other.is_blocking) continue;
      other.capture_failed |= other.capture.has_value();
      check(!other.capture, kCaptureImplicit);
      follow(other.last);
    }
  } else if (stream.is_blocking) {
    follow(legacy.last);
  }
  follow(after);
  follow(stream.last);
  stream.last = entry.end;
  stream.pending.push_back(std::move(entry));
  if (stream.pending.size() > kQueueLength) run_first(stream);
  return stream.last;
}

}  // namespace

void submit(Stream& stream, Work work) {
  if (!stream.capture) {
    append(stream, std::move(work), nullptr);
    return;
  }
  check(!stream.capture_failed, kCaptureInvalidated);
  Graph& graph = *stream.capture;
  graph.push_back({driver().new_handle(), {}, std::move(work)});
  if (graph.size() > 1) graph.back().dependencies = {graph.size() - 2};
}

Point mark(Stream& stream, Point after) {
  refuse_capture(stream);
  return append(stream, std::nullopt, std::move(after));
}

void run_until(Point point) {
  while (point && point->stream) run_first(*point->stream);
}

void wait_for(const Point& point, Context& context) {
  run_until(point);
  driver().timeline.call({Action::kWait}, point ? point->modelled : 0);
  check(context.fault == kSuccess, context.fault);
}

void wait_for(Stream& stream) { wait_for(mark(stream), *stream.context); }

void wait_for(Context& context) {
  refuse_capture(context);
  for (auto& [handle, stream] : context.streams) mark(context.default_stream, stream.last);
  wait_for(context.default_stream);
}

void query(const Point& point, Context& context) {
  if (!point || !point->stream) return;
  check(std::exchange(point->was_queried, true), kNotReady);
  wait_for(point, context);
}

void refuse_capture(Stream& stream) {
  stream.capture_failed |= stream.capture.has_value();
  check(!stream.capture, kCaptureUnsupported);
}

void refuse_capture(Context& context) {
  for (auto& [handle, stream] : context.streams) refuse_capture(stream);
}

}  // namespace ptxsim
