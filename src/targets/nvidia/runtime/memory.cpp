#include "targets/nvidia/runtime/memory.h"

#include <string>

#include "ir/error.h"
#include "targets/nvidia/runtime/gpu.h"

namespace gk::nvidia {
namespace {

cuda::Address allocate(Gpu& gpu, std::size_t bytes) {
  const CurrentContext current(gpu.context());
  cuda::Address address = 0;
  if (bytes == 0) return address;  // The driver refuses to allocate nothing.
  cuda::Result result = driver().allocate(&address, bytes);
  if (result == cuda::kOutOfMemory && gpu.release_local_memory())
    result = driver().allocate(&address, bytes);
  if (result != cuda::kSuccess)
    throw_driver_error(result, "allocate " + std::to_string(bytes) + " bytes on the GPU");
  return address;
}

}  // namespace

DeviceBuffer::DeviceBuffer(Gpu& gpu, std::size_t bytes)
    : DeviceRange(gpu, allocate(gpu, bytes), bytes) {}

DeviceBuffer::~DeviceBuffer() {
  if (address() == 0) return;
  release_in(gpu().context(), [&] {
    gpu().queue().wait_before_release();
    driver().free(address());
  });
}

cuda::Address DeviceRange::address_of(std::size_t offset, std::size_t bytes) const {
  ensure(offset <= size_ && bytes <= size_ - offset, "a copy stays within its buffer");
  return address_ + offset;
}

void DeviceRange::write(std::size_t offset, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  GpuQueue& queue = gpu_.queue();
  const bool overlaps = queue.has_launches() && !queue.may_touch(address_, size_);
  queue.begin_other_work({address_});
  gpu_.staging().upload(address_of(offset, bytes), source, bytes, overlaps);
}

void DeviceRange::read(std::size_t offset, void* destination, std::size_t bytes) const {
  if (bytes == 0) return;
  gpu_.queue().begin_other_work({address_});
  gpu_.staging().download(destination, address_of(offset, bytes), bytes);
  gpu_.queue().note_all_ended();
}

PinnedMemory::PinnedMemory(cuda::Context context, std::size_t bytes, unsigned flags)
    : context_(context) {
  const CurrentContext current(context);
  check(driver().allocate_host(&data_, bytes, flags), "allocate host memory for the GPU");
}

PinnedMemory::~PinnedMemory() {
  release_in(context_, [&] { driver().free_host(data_); });
}

}  // namespace gk::nvidia
