// The worklists of an outermost `wlPipe()` or `iterate()`, which outlast its launches.
#pragma once

#include <chrono>

#include "driver/device_memory.h"
#include "driver/r_bridge.h"
#include "passes/worklist/control.h"

namespace gk {

class Worklist {
 public:
  using Control = passes::worklist::Control;

  // With NULL for `initial` there is no worklist. `capacity` is NULL or a count. Progress is shown
  // after `progress_delay` seconds.
  Worklist(SEXP initial, SEXP capacity, double progress_delay);

  bool has_worklist() const { return has_worklist_; }
  // Null until something has used the worklist.
  runtime::Device* device() const { return device_; }
  void move_to(runtime::Device& device);

  // Fills in what a launch must know of the lists. `longest` is the length of its longest array.
  void describe(Control& control, std::int64_t longest) const;
  runtime::Slot address(int buffer) const;
  // After a launch. Grows the lists as it asks, and raises an overflow.
  void follow(const Control& control);

  std::int64_t length() const { return progress_.in_length; }
  SEXP items() const;
  // Returns whether progress was shown.
  bool close();

 private:
  using Clock = std::chrono::steady_clock;

  void grow(std::int64_t buffer, std::int64_t needed, std::int64_t kept);
  void show_progress();
  std::int64_t limit() const;

  const bool has_worklist_;
  Rcpp::RObject initial_;  // Until there is a device.
  std::optional<std::int64_t> capacity_;
  runtime::Device* device_ = nullptr;
  std::array<Lease, passes::worklist::kBuffers> buffers_;
  std::array<std::int64_t, passes::worklist::kBuffers> allocated_{};
  passes::worklist::Progress progress_;
  const Clock::time_point start_ = Clock::now();
  double next_report_;
  bool has_reported_ = false;
};

}  // namespace gk
