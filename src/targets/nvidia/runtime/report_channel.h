// The host's end of a row of Mailboxes. Each serves one launch at a time.
#pragma once

#include <cstdint>

#include "targets/nvidia/runtime/memory.h"

namespace gk::nvidia {

class ReportChannel {
 public:
  ReportChannel(Gpu& gpu, std::size_t count);

  // Before a launch: the address of the mailbox, with its report emptied.
  runtime::Slot open(std::size_t index);
  // These two are for after the launch has ended.
  bool has_report(std::size_t index) const { return flag(index) != 0; }
  runtime::Report collect(std::size_t index) const;
  // Empties every mailbox, and undoes the cancellation that a failure has spread among them.
  void reset();

 private:
  volatile std::int32_t& flag(std::size_t index) const {
    return static_cast<std::int32_t*>(flags_.data())[index];
  }
  cuda::Address address(std::size_t index) const;
  void write(std::size_t index, const void* source, std::size_t bytes);

  cuda::Context context_;
  std::size_t count_;
  DeviceBuffer mailboxes_;
  PinnedMemory flags_;
  cuda::Address flags_address_ = 0;
};

}  // namespace gk::nvidia
