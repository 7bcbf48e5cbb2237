// The GPU's queue uses a channel, so the copies here go straight to the driver.
#include "targets/nvidia/runtime/report_channel.h"

#include <vector>

#include "targets/nvidia/codegen/mailbox.h"
#include "targets/nvidia/runtime/gpu.h"

namespace gk::nvidia {

ReportChannel::ReportChannel(Gpu& gpu, std::size_t count)
    : context_(gpu.context()),
      count_(count),
      mailboxes_(gpu, count * sizeof(Mailbox)),
      flags_(context_, count * sizeof(std::int32_t), cuda::kHostAllocDeviceMap) {
  const CurrentContext current(context_);
  check(driver().map_host(&flags_address_, flags_.data(), 0), "show host memory to the GPU");
  reset();
}

cuda::Address ReportChannel::address(std::size_t index) const {
  return mailboxes_.address() + index * sizeof(Mailbox);
}

void ReportChannel::write(std::size_t index, const void* source, std::size_t bytes) {
  const CurrentContext current(context_);
  check(driver().copy_to_device(address(index), source, bytes), "copy to the GPU");
}

void ReportChannel::reset() {
  std::vector<Mailbox> empty(count_);
  for (std::size_t k = 0; k < count_; ++k) {
    empty[k].flag_address = flags_address_ + k * sizeof(std::int32_t);
    empty[k].next_address = address((k + 1) % count_);
  }
  write(0, empty.data(), count_ * sizeof(Mailbox));
  for (std::size_t k = 0; k < count_; ++k) flag(k) = 0;
}

runtime::Slot ReportChannel::open(std::size_t index) {
  if (has_report(index)) {
    const runtime::Report empty;
    write(index, &empty, sizeof empty);
    flag(index) = 0;
  }
  return address(index);
}

runtime::Report ReportChannel::collect(std::size_t index) const {
  runtime::Report report;
  if (!has_report(index)) return report;
  const CurrentContext current(context_);
  check(driver().copy_to_host(&report, address(index), sizeof report), "copy from the GPU");
  return report;
}

}  // namespace gk::nvidia
