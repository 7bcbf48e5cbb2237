// Launches that the host does not wait for, and that stop at the first failure.
#pragma once

#include <functional>

#include "runtime/stream.h"

namespace gk::runtime {

// A device has one. Its launches run in order with the device's copies and other launches, so
// memory may be used again as soon as the last launch that needs it has been given. Once a launch
// has failed, those after it do nothing.
class WorkQueue {
 public:
  // Hears a report that is not empty, during any later use of the device. It only takes note.
  using Listener = std::function<void(Report)>;

  virtual ~WorkQueue() = default;

  // As Executable::launch() or launch_resident(), for a kernel that `is_cancellable`. A kernel
  // that cannot fail needs no listener. The queue's depth is bounded, so this may wait.
  virtual void launch(Executable& code, const Dim3& grid, const Slot* arguments, bool is_resident,
                      Listener listener) = 0;
  // These write `count` aligned elements of `size` bytes, which is 1, 4 or 8.
  virtual void fill(Slot to, Slot bits, std::size_t size, std::size_t count) = 0;
  virtual void copy(Slot to, Slot from, std::size_t size, std::size_t count) = 0;

  // Launches may be held back, to be started together. This starts them.
  virtual void flush() = 0;
  // Until all the device's work has ended and its listeners have heard. Reading a buffer does the
  // same.
  virtual void wait() = 0;
  // Lets launches run again after a failure. No earlier listener is called after this.
  virtual void restart() noexcept = 0;

  // The point after the work that has been given so far.
  virtual std::unique_ptr<Event> record() = 0;
};

}  // namespace gk::runtime
