// Memory that a GPU can reach.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/device.h"
#include "targets/nvidia/runtime/driver.h"

namespace gk::nvidia {

// Memory that something else owns.
class DeviceRange : public runtime::Buffer {
 public:
  DeviceRange(cuda::Context context, cuda::Address address, std::size_t bytes)
      : context_(context), address_(address), size_(bytes) {}

  runtime::Slot address() const override { return address_; }
  void write(std::size_t offset, const void* source, std::size_t bytes) override;
  void read(std::size_t offset, void* destination, std::size_t bytes) const override;

 protected:
  cuda::Context context() const { return context_; }

 private:
  cuda::Address address_of(std::size_t offset, std::size_t bytes) const;

  cuda::Context context_;
  cuda::Address address_;
  std::size_t size_;
};

class DeviceBuffer final : public DeviceRange {
 public:
  DeviceBuffer(cuda::Context context, std::size_t bytes);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() override;
};

// The host's end of a row of Mailboxes. Each serves one launch at a time.
class ReportChannel {
 public:
  ReportChannel(cuda::Context context, std::size_t count);

  // Before a launch: the address of the mailbox, emptied.
  runtime::Slot open(std::size_t index);
  // After the launch has ended.
  runtime::Report collect(std::size_t index) const;

 private:
  struct FreeHost {
    cuda::Context context;
    void operator()(void* memory) const;
  };

  volatile std::int32_t& flag(std::size_t index) const {
    return static_cast<std::int32_t*>(flags_.get())[index];
  }
  void clear(std::size_t first, std::size_t count);

  DeviceBuffer mailboxes_;
  std::unique_ptr<void, FreeHost> flags_;
  cuda::Address flags_address_ = 0;
};

}  // namespace gk::nvidia
