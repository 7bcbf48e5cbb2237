// Memory that a GPU can reach.
#pragma once

#include <cstdint>
#include <memory>

#include "nvidia/driver.h"
#include "runtime/device.h"

namespace gk::nvidia {

class DeviceBuffer final : public runtime::Buffer {
 public:
  DeviceBuffer(cuda::Context context, std::size_t bytes);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() override;

  runtime::Slot address() const override { return address_; }
  void write(std::size_t offset, const void* source, std::size_t bytes) override;
  void read(std::size_t offset, void* destination, std::size_t bytes) const override;

 private:
  cuda::Address address_of(std::size_t offset, std::size_t bytes) const;

  cuda::Context context_;
  std::size_t size_;
  cuda::Address address_ = 0;
};

// The host's end of a Mailbox. It serves one launch at a time.
class ReportChannel {
 public:
  explicit ReportChannel(cuda::Context context);

  // Before a launch: the address of an empty mailbox.
  runtime::Slot open();
  // After the launch has ended.
  runtime::Report collect() const;

 private:
  struct FreeHost {
    cuda::Context context;
    void operator()(void* memory) const;
  };

  volatile std::int32_t& flag() const { return *static_cast<std::int32_t*>(flag_.get()); }

  DeviceBuffer mailbox_;
  std::unique_ptr<void, FreeHost> flag_;
  cuda::Address flag_address_ = 0;
};

}  // namespace gk::nvidia
