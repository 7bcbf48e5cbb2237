// The launches of one run of a whole function, in order, and what they report.
#pragma once

#include <functional>

#include "runtime/device.h"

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

class LaunchQueue {
 public:
  using Listener = std::function<void(const runtime::Report&)>;

  // The listener hears the reports in the order of the launches, up to the first failure.
  LaunchQueue(runtime::Interrupter& interrupter, Listener listener)
      : interrupter_(interrupter), listener_(std::move(listener)) {}

  // It may return before the launch has begun. Memory from the device's pool may be given back at
  // once, since whatever uses it next comes later in the queue.
  void submit(const Launch& launch);
  // Waits for the launch, and gives its report to the caller instead of the listener.
  runtime::Report run(const Launch& launch);
  // Passes such a report on to the listener.
  void forward(const runtime::Report& report) { listener_(report); }

 private:
  runtime::Interrupter& interrupter_;
  Listener listener_;
};

}  // namespace gk
