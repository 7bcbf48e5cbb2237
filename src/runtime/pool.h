// A device's memory, kept for reuse: a GPU takes longer to allocate and free than to run most
// kernels, and the CPU has to fault fresh pages in.
#pragma once

#include <map>

#include "ir/error.h"
#include "runtime/device.h"

namespace gk::runtime {

class Pool {
 public:
  struct Return {
    Pool* pool;
    std::size_t capacity;
    void operator()(Buffer* buffer) const noexcept;
  };
  struct Exhausted : DeviceError {
    using DeviceError::DeviceError;
  };
  using Lease = std::unique_ptr<Buffer, Return>;

  // It lasts as long as the process.
  static Pool& of(Device& device);

  // The holders of leases may be garbage that has not been found yet. `collect` looks for it, and
  // is called when use has grown by much, and before it throws Exhausted.
  Lease take(std::size_t bytes, void (*collect)());

  // Gives the device back what is not in use.
  void release() noexcept;

  std::size_t used() const { return used_; }
  std::size_t idle() const { return idle_bytes_; }
  std::size_t peak() const { return peak_; }

 private:
  explicit Pool(Device& device);

  Lease reuse(std::size_t bytes);
  Lease allocate(std::size_t bytes);
  // How much garbage may pile up.
  std::size_t slack() const { return std::max(least_slack_, used_ / 2); }

  Device& device_;
  const std::size_t least_slack_;
  std::multimap<std::size_t, std::unique_ptr<Buffer>> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
  std::size_t next_collection_;
};

}  // namespace gk::runtime
