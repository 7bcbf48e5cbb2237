// Launches that are not waited for.
#pragma once

#include "runtime/device.h"

namespace gk::runtime {

// A point in a stream.
class Event {
 public:
  virtual ~Event() = default;
  virtual void wait() const = 0;
  // Both have been reached, and are of one device.
  virtual double seconds_since(const Event& start) const = 0;
};

// Its launches run in order. Copies, and launches outside any stream, come after all that the
// device's streams have been given, and before all that they are given later.
class Stream {
 public:
  // The most launches whose reports have not been taken.
  static constexpr std::size_t kCapacity = 256;

  virtual ~Stream() = default;
  // As Executable::launch(). The code and the arrays must last until the launch has ended.
  virtual void launch(Executable& code, const Dim3& grid, const Slot* arguments,
                      Interrupter& interrupter) = 0;
  virtual void wait() = 0;
  // Of the oldest launch whose report has not been taken. It must have ended.
  virtual Report take_report() = 0;
  virtual std::unique_ptr<Event> record() = 0;
  // Later launches wait for the event, which may be of any device.
  virtual void wait_for(const Event& event) = 0;
};

}  // namespace gk::runtime
