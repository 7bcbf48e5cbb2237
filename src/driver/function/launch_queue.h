// The launches of one run of a whole function, in order, and what they report.
//
// A GPU's launches are not waited for, so the host code runs ahead of them, and may pass a failure
// that it has yet to hear of. The run must therefore *settle* before it does anything that R could
// observe, and must heed the reports before it uses what it has read from the GPU.
#pragma once

#include <deque>
#include <functional>

#include "runtime/work_queue.h"

namespace gk {

struct Launch {
  const std::string& name;  // For a profile.
  runtime::Device& device;
  runtime::Executable& code;
  std::int64_t blocks;
  std::int64_t block_threads;
  const runtime::Slot* arguments;
  bool is_resident = false;  // As for Executable::launch_resident().
};

// It is also the interrupter of the run's code on the CPU, which need not go on after a failure.
class LaunchQueue final : public runtime::Interrupter {
 public:
  // `iteration` is what iteration() was when the launch was given.
  using Listener = std::function<void(const runtime::Report&, std::int64_t iteration)>;

  // The listener hears the reports in the order of the launches, up to the first failure.
  LaunchQueue(runtime::Interrupter& interrupter, Listener listener)
      : interrupter_(interrupter), listener_(std::move(listener)) {}
  LaunchQueue(const LaunchQueue&) = delete;
  LaunchQueue& operator=(const LaunchQueue&) = delete;
  ~LaunchQueue() override;

  // It may return before the launch has begun. Memory from the device's pool may be given back at
  // once, since whatever uses it next comes later in the queue.
  void submit(const Launch& launch);
  // Waits for the launch, and gives its report to the caller instead of the listener. The report
  // is empty if an earlier launch has failed.
  runtime::Report run(const Launch& launch);
  // Passes such a report on to the listener.
  void forward(const runtime::Report& report);
  // In order with the launches. The address and the bytes are multiples of 4.
  void zero(runtime::Device& device, runtime::Slot address, std::size_t bytes);
  // Before any other work on the device, such as the library's.
  void use(runtime::Device& device);

  // Gives the listener the reports that have arrived, and does not wait.
  void deliver();
  // Waits for every launch, and delivers.
  void settle();
  // Counts the estimated time of work that was queued, and settles once there is so much that the
  // user would wait for an interrupt to take effect. Returns whether it did.
  bool limit_backlog(double nanoseconds);
  // Whether a failure has arrived, delivered or not.
  bool has_failed() const { return has_failed_; }

  // A count of the iterations of the user's loops, by which warnings are grouped.
  std::int64_t iteration() const { return iteration_; }
  void next_iteration() { ++iteration_; }

  bool should_stop() noexcept override;

 private:
  void enqueue(const Launch& launch, runtime::WorkQueue::Listener listener);
  void receive(const runtime::Report& report, std::int64_t iteration);

  runtime::Interrupter& interrupter_;
  Listener listener_;
  runtime::WorkQueue* gpu_ = nullptr;  // Null until it is used.
  std::deque<std::pair<runtime::Report, std::int64_t>> arrived_;
  runtime::Report awaited_;  // Of the launch in run().
  std::int64_t iteration_ = 0;
  double backlog_ = 0;
  bool has_failed_ = false;
  bool is_used_since_poll_ = false;
};

}  // namespace gk
