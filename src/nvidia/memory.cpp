#include "nvidia/memory.h"

#include <string>

#include "ir/error.h"
#include "nvidia/mailbox.h"

namespace gk::nvidia {

DeviceBuffer::DeviceBuffer(cuda::Context context, std::size_t bytes)
    : context_(context), size_(bytes) {
  const CurrentContext current(context_);
  if (bytes == 0) return;  // The driver refuses to allocate nothing.
  if (const cuda::Result result = driver().allocate(&address_, bytes)) {
    throw_driver_error(result, "allocate " + std::to_string(bytes) + " bytes on the GPU");
  }
}

DeviceBuffer::~DeviceBuffer() {
  if (address_) release_in(context_, [&] { driver().free(address_); });
}

cuda::Address DeviceBuffer::address_of(std::size_t offset, std::size_t bytes) const {
  ensure(offset <= size_ && bytes <= size_ - offset, "a copy stays within its buffer");
  return address_ + offset;
}

void DeviceBuffer::write(std::size_t offset, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  const CurrentContext current(context_);
  check(driver().copy_to_device(address_of(offset, bytes), source, bytes), "copy to the GPU");
}

void DeviceBuffer::read(std::size_t offset, void* destination, std::size_t bytes) const {
  if (bytes == 0) return;
  const CurrentContext current(context_);
  check(driver().copy_to_host(destination, address_of(offset, bytes), bytes), "copy from the GPU");
}

void ReportChannel::FreeHost::operator()(void* memory) const {
  release_in(context, [&] { driver().free_host(memory); });
}

ReportChannel::ReportChannel(cuda::Context context)
    : mailbox_(context, sizeof(Mailbox)), flag_(nullptr, FreeHost{context}) {
  const CurrentContext current(context);
  void* memory = nullptr;
  check(driver().allocate_host(&memory, sizeof(std::int32_t), cuda::kHostAllocDeviceMap),
        "allocate host memory for the GPU");
  flag_.reset(memory);
  check(driver().map_host(&flag_address_, memory, 0), "show host memory to the GPU");
  flag() = 1;  // So that the first launch clears the mailbox.
}

runtime::Slot ReportChannel::open() {
  if (flag()) {
    const Mailbox empty{{}, flag_address_};
    mailbox_.write(0, &empty, sizeof empty);
    flag() = 0;
  }
  return mailbox_.address();
}

runtime::Report ReportChannel::collect() const {
  runtime::Report report;
  if (flag()) mailbox_.read(offsetof(Mailbox, report), &report, sizeof report);
  return report;
}

}  // namespace gk::nvidia
