// A gpuStream: the launches that it has in flight, and the outcomes that R has yet to hear.
#pragma once

#include <deque>

#include "driver/kernel/arguments.h"
#include "driver/kernel/outcome.h"
#include "runtime/stream.h"

namespace gk {

// It holds all that the device may still be using.
struct QueuedLaunch {
  Outcome outcome;
  Rcpp::RObject objects;
  Arguments arguments;
  std::shared_ptr<runtime::Executable> code;
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(runtime::Device& device) : device_(device), stream_(device.new_stream()) {}

  runtime::Device& device() const { return device_; }
  runtime::Stream& stream() const { return *stream_; }
  std::uint64_t launched() const { return retired_ + running_.size(); }
  bool is_idle() const { return running_.empty() && untold_.empty(); }

  void launch(QueuedLaunch launch, runtime::Interrupter& interrupter);
  // Waits for every launch, and keeps their outcomes for later.
  void finish();
  // The first `count` of all its launches have ended.
  void retire(std::uint64_t count);
  // Shows the output of the launches that were retired, and raises their warnings and errors.
  void tell();

 private:
  runtime::Device& device_;
  std::unique_ptr<runtime::Stream> stream_;
  std::deque<QueuedLaunch> running_;
  std::deque<Outcome> untold_;
  std::uint64_t retired_ = 0;
};

// A stream that was saved is made afresh here.
std::shared_ptr<Queue> queue_of(SEXP stream);

bool has_busy_streams(const runtime::Device& device);

// Waits for the device's streams, or with null for all, and tells their outcomes.
void wait_for_streams(const runtime::Device* device);

// Has every stream let go of its arrays. It raises nothing: that is left for the next wait.
void let_streams_go();

}  // namespace gk
