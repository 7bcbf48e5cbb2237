// What a launch needs of a device. Failures are thrown as DeviceError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "ir/ir.h"
#include "runtime/report.h"

namespace gk::runtime {

using ir::Dim3;

// One argument: a scalar in the low bytes, or an address on the device.
using Slot = std::uint64_t;

// Memory on a device, freed with the object. It may be empty.
class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual Slot address() const = 0;
  virtual void write(std::size_t offset, const void* source, std::size_t bytes) = 0;
  virtual void read(std::size_t offset, void* destination, std::size_t bytes) const = 0;
};

// Asked now and then during a long launch, on the thread that began it, whether to give up. It
// neither throws nor jumps.
class Interrupter {
 public:
  virtual ~Interrupter() = default;
  virtual bool should_stop() noexcept = 0;
};

// What a kernel takes of a GPU.
struct Resources {
  int registers;     // For each thread,
  int shared_bytes;  // each block,
  int local_bytes;   // and each thread.
  int max_threads;   // In a block.
  double occupancy;
};

// A kernel compiled for one device and block shape. Its code is freed with the object.
class Executable {
 public:
  virtual ~Executable() = default;
  // Returns when every thread has ended. The grid is not empty, and is within the device's limits.
  // `arguments` has a slot for each of the function's parameters.
  virtual Report launch(const Dim3& grid, const Slot* arguments, Interrupter& interrupter) = 0;
  // The same in one row of at most this many blocks, which all run at once and so can wait for each
  // other. By default that is one.
  virtual Report launch_resident(std::int64_t /*blocks*/, const Slot* arguments,
                                 Interrupter& interrupter) {
    return launch({1, 1, 1}, arguments, interrupter);
  }
  // A shape that keeps more of these threads running, now that the code's needs are known.
  virtual std::optional<Dim3> better_block(const Dim3& /*threads*/) { return std::nullopt; }
  virtual std::optional<Resources> resources() const { return std::nullopt; }
};

// Which of the two compilers makes a GPU's PTX.
enum class Backend : std::uint8_t { Llvm, Nvvm };

struct DeviceInfo {
  std::string id;    // "cpu", "cuda:0", ...
  std::string name;  // The maker's.
  std::string arch;  // "sm_90", or LLVM's name for the CPU.
  int processors = 0;
  int resident_threads = 0;  // On each of a GPU's processors at once.
  std::int64_t memory_bytes = 0;
  std::int64_t max_block_threads = 0;
  Dim3 max_block{};
  Dim3 max_grid{};
  bool shares_host_memory = false;  // A kernel can use any address of this process.
};

class Stream;

class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceInfo& info() const = 0;
  virtual std::unique_ptr<Buffer> allocate(std::size_t bytes) = 0;
  // To a buffer of this device, from one of `source`.
  virtual void copy(Buffer& to, Device& source, const Buffer& from, std::size_t bytes);
  // By default, one that runs each launch at once.
  virtual std::unique_ptr<Stream> new_stream();
  // A block shape that suits the device, for a launch of this many threads. Each shape costs a
  // compile, so few are used.
  virtual Dim3 choose_block(const Dim3& threads) const = 0;
  // The kernel has been through the passes, and has its block size.
  virtual std::unique_ptr<Executable> compile(const ir::Function& kernel, Backend backend) = 0;
};

}  // namespace gk::runtime
