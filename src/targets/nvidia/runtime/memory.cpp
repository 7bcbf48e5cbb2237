#include "targets/nvidia/runtime/memory.h"

#include <string>
#include <vector>

#include "ir/error.h"
#include "targets/nvidia/codegen/mailbox.h"

namespace gk::nvidia {
namespace {

cuda::Address allocate(cuda::Context context, std::size_t bytes) {
  const CurrentContext current(context);
  cuda::Address address = 0;
  if (bytes == 0) return address;  // The driver refuses to allocate nothing.
  if (const cuda::Result result = driver().allocate(&address, bytes)) {
    throw_driver_error(result, "allocate " + std::to_string(bytes) + " bytes on the GPU");
  }
  return address;
}

}  // namespace

DeviceBuffer::DeviceBuffer(cuda::Context context, std::size_t bytes)
    : DeviceRange(context, allocate(context, bytes), bytes) {}

DeviceBuffer::~DeviceBuffer() {
  if (address()) release_in(context(), [&] { driver().free(address()); });
}

cuda::Address DeviceRange::address_of(std::size_t offset, std::size_t bytes) const {
  ensure(offset <= size_ && bytes <= size_ - offset, "a copy stays within its buffer");
  return address_ + offset;
}

void DeviceRange::write(std::size_t offset, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  const CurrentContext current(context_);
  check(driver().copy_to_device(address_of(offset, bytes), source, bytes), "copy to the GPU");
}

void DeviceRange::read(std::size_t offset, void* destination, std::size_t bytes) const {
  if (bytes == 0) return;
  const CurrentContext current(context_);
  check(driver().copy_to_host(destination, address_of(offset, bytes), bytes), "copy from the GPU");
}

void ReportChannel::FreeHost::operator()(void* memory) const {
  release_in(context, [&] { driver().free_host(memory); });
}

ReportChannel::ReportChannel(cuda::Context context, std::size_t count)
    : mailboxes_(context, count * sizeof(Mailbox)), flags_(nullptr, FreeHost{context}) {
  const CurrentContext current(context);
  void* memory = nullptr;
  check(driver().allocate_host(&memory, count * sizeof(std::int32_t), cuda::kHostAllocDeviceMap),
        "allocate host memory for the GPU");
  flags_.reset(memory);
  check(driver().map_host(&flags_address_, memory, 0), "show host memory to the GPU");
  clear(0, count);
}

void ReportChannel::clear(std::size_t first, std::size_t count) {
  std::vector<Mailbox> empty(count);
  for (std::size_t k = 0; k < count; ++k)
    empty[k].flag_address = flags_address_ + (first + k) * sizeof(std::int32_t);
  mailboxes_.write(first * sizeof(Mailbox), empty.data(), count * sizeof(Mailbox));
  for (std::size_t k = 0; k < count; ++k) flag(first + k) = 0;
}

runtime::Slot ReportChannel::open(std::size_t index) {
  if (flag(index)) clear(index, 1);
  return mailboxes_.address() + index * sizeof(Mailbox);
}

runtime::Report ReportChannel::collect(std::size_t index) const {
  runtime::Report report;
  if (flag(index))
    mailboxes_.read(index * sizeof(Mailbox) + offsetof(Mailbox, report), &report, sizeof report);
  return report;
}

}  // namespace gk::nvidia
