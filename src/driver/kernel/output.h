// The messages that a launch's threads give by `print()`, `cat()` and `warning()`.
#pragma once

#include <memory>

#include "driver/device_memory.h"
#include "driver/r_bridge.h"
#include "runtime/launch_shape.h"

namespace gk {

struct Printed {
  std::int64_t count = 0;  // Including those that did not fit in the buffer.
  std::vector<front::Message> messages;

  void show(const front::Program& program) const;
};

class Output {
 public:
  explicit Output(runtime::Device& device);
  runtime::Slot address() const { return buffer_->address(); }
  // Once the launch has ended.
  Printed read() const;

 private:
  Lease buffer_;
};

}  // namespace gk
