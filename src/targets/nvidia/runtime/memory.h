// Memory that a GPU can reach.
#pragma once

#include "runtime/device.h"
#include "targets/nvidia/runtime/driver.h"

namespace gk::nvidia {

class Gpu;

// Memory that something else owns.
class DeviceRange : public runtime::Buffer {
 public:
  DeviceRange(Gpu& gpu, cuda::Address address, std::size_t bytes)
      : gpu_(gpu), address_(address), size_(bytes) {}

  runtime::Slot address() const override { return address_; }
  void write(std::size_t offset, const void* source, std::size_t bytes) override;
  void read(std::size_t offset, void* destination, std::size_t bytes) const override;

 protected:
  Gpu& gpu() const { return gpu_; }

 private:
  cuda::Address address_of(std::size_t offset, std::size_t bytes) const;

  Gpu& gpu_;
  cuda::Address address_;
  std::size_t size_;
};

class DeviceBuffer final : public DeviceRange {
 public:
  DeviceBuffer(Gpu& gpu, std::size_t bytes);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() override;
};

// Page-locked host memory, which a GPU can use while the host does something else.
class PinnedMemory {
 public:
  PinnedMemory(cuda::Context context, std::size_t bytes, unsigned flags = 0);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();

  void* data() const { return data_; }

 private:
  cuda::Context context_;
  void* data_ = nullptr;
};

}  // namespace gk::nvidia
