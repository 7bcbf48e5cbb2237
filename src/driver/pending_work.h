// Work that a device has been given and that nobody has waited for, which is to say busy streams.
// Whatever reads or frees a device's memory must wait for it first.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace gk {

class PendingWork {
 public:
  virtual ~PendingWork() = default;
  virtual runtime::Device& device() const = 0;
  // Whether all of it has ended and has been reported.
  virtual bool is_idle() const = 0;
  // Waits for it to end and releases its arrays. Its outcome is kept for report().
  virtual void finish() = 0;
  // Shows the output of what has ended, and raises its warnings and errors.
  virtual void report() = 0;
};

// Keeps the work alive until it is idle, even if its R object is collected.
void track(const std::shared_ptr<PendingWork>& work);
void forget_idle_streams();

bool has_busy_streams(const runtime::Device& device);
std::vector<std::string> devices_with_busy_streams();

// Waits for the device's streams, or with null for all streams, and reports their outcomes.
void wait_for_streams(const runtime::Device* device);

// Makes every stream release its arrays. Any error is left for the next wait to raise.
void release_stream_arrays();

}  // namespace gk
