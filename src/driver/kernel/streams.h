// A gpuStream: its launches in flight, and the outcomes that have yet to be reported to R.
#pragma once

#include <deque>

#include "driver/kernel/arguments.h"
#include "driver/kernel/outcome.h"
#include "driver/pending_work.h"
#include "runtime/stream.h"

namespace gk {

// Holds everything that the device may still be using.
struct QueuedLaunch {
  Outcome outcome;
  Rcpp::RObject objects;
  Arguments arguments;
  std::shared_ptr<runtime::Executable> code;
};

class Queue final : public PendingWork, public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(runtime::Device& device) : device_(device), stream_(device.new_stream()) {}

  runtime::Device& device() const override { return device_; }
  bool is_idle() const override { return running_.empty() && unreported_.empty(); }
  void finish() override;
  void report() override;

  void launch(QueuedLaunch launch, runtime::Interrupter& interrupter);
  // Waits for the stream, and reports its outcomes.
  void synchronize();

 private:
  friend class QueueEvent;

  std::uint64_t launched() const { return retired_ + running_.size(); }
  // Takes the outcomes of the stream's first `count` launches, which have ended.
  void retire(std::uint64_t count);

  runtime::Device& device_;
  std::unique_ptr<runtime::Stream> stream_;
  std::deque<QueuedLaunch> running_;
  std::deque<Outcome> unreported_;
  std::uint64_t retired_ = 0;
};

// A gpuEvent: the point in a stream after the launches that it has been given so far.
class QueueEvent {
 public:
  explicit QueueEvent(std::shared_ptr<Queue> queue)
      : queue_(std::move(queue)),
        event_(queue_->stream_->record()),
        launched_(queue_->launched()) {}

  // Waits for the launches before the event, and reports their outcomes.
  void synchronize() const;
  // Makes the later launches of a stream wait for the event.
  void hold_back(Queue& queue) const { queue.stream_->wait_for(*event_); }
  // Waits for both events.
  double seconds_since(const QueueEvent& start) const;

 private:
  std::shared_ptr<Queue> queue_;
  std::unique_ptr<runtime::Event> event_;
  std::uint64_t launched_;
};

}  // namespace gk
