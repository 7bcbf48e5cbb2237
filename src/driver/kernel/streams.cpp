#include "driver/kernel/streams.h"

#include <utility>

#include "driver/profile.h"

namespace gk {

void Queue::launch(QueuedLaunch launch, runtime::Interrupter& interrupter) {
  if (running_.size() == runtime::Stream::kCapacity) finish();
  const front::Program& program = launch.outcome.kept.specialisation->program;
  const ProfiledPlace here({R_NilValue, program.srcref});
  const Step step("launch", program.function.name, &device_);
  const runtime::LaunchShape& shape = launch.outcome.shape;
  profile_threads(ir::volume(shape.grid) * ir::volume(shape.block));
  stream_->launch(*launch.code, shape.grid, launch.arguments.slots(), interrupter);
  running_.push_back(std::move(launch));
  track(shared_from_this());
  if (!device_.info().has_asynchronous_streams || is_profiling()) finish();
}

void Queue::finish() {
  if (running_.empty()) return;
  stream_->wait();
  retire(launched());
}

void Queue::retire(std::uint64_t count) {
  for (; retired_ < count; ++retired_) {
    Outcome& outcome = running_.front().outcome;
    // In this order, a copy that fails can be tried again at the next wait.
    outcome.printed = running_.front().arguments.printed();
    outcome.report = stream_->take_report();
    if (!outcome.is_silent()) unreported_.push_back(std::move(outcome));
    running_.pop_front();
  }
}

// R may longjmp out of any message or warning, so an outcome stays in the queue until its output
// has been shown, and its error is not lost.
void Queue::report() {
  while (!unreported_.empty()) {
    if (unreported_.front().printed.count != 0) {
      const Kept kept = unreported_.front().kept;
      std::exchange(unreported_.front().printed, {}).show(kept.specialisation->program);
      continue;
    }
    const Outcome outcome = std::move(unreported_.front());
    unreported_.pop_front();
    int later_failures = 0;
    for (Outcome& later : unreported_) {
      if (!outcome.has_failed() || !later.has_failed()) continue;
      later.report = {};
      ++later_failures;
    }
    raise(outcome.kept.specialisation->program, outcome.report, outcome.shape, later_failures);
  }
}

void Queue::synchronize() {
  stream_->wait();  // Even with no launches, it may be waiting for an event.
  retire(launched());
  report();
  forget_idle_streams();
}

void QueueEvent::synchronize() const {
  event_->wait();
  queue_->retire(launched_);
  queue_->report();
  forget_idle_streams();
}

double QueueEvent::seconds_since(const QueueEvent& start) const {
  if (&start.queue_->device() != &queue_->device())
    throw ArgumentError("`start` and `end` must be events of one device.");
  start.synchronize();
  synchronize();
  return event_->seconds_since(*start.event_);
}

}  // namespace gk
