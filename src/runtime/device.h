// What a launch needs of a device. Failures are thrown as DeviceError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/ir.h"
#include "runtime/report.h"
#include "runtime/speeds.h"

namespace gk::runtime {

using ir::Dim3;

// One argument: a scalar in the low bytes, or an address on the device.
using Slot = std::uint64_t;

inline Slot slot_of(const void* address) { return reinterpret_cast<Slot>(address); }
inline void* address_in(Slot slot) {
  return reinterpret_cast<void*>(slot);  // NOLINT(performance-no-int-to-ptr)
}

// Memory on a device, freed with the object. It may be empty.
class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual Slot address() const = 0;
  // Only for a device that shares the host's memory.
  void* host_address() const { return address_in(address()); }
  // It may return before the bytes have arrived, but whatever uses them comes after.
  virtual void write(std::size_t offset, const void* source, std::size_t bytes) = 0;
  virtual void read(std::size_t offset, void* destination, std::size_t bytes) const = 0;
};

// Polled during a long launch, on the thread that began it. It neither throws nor longjmps.
class Interrupter {
 public:
  virtual ~Interrupter() = default;
  virtual bool should_stop() noexcept = 0;
};

// The resources that a kernel uses on a GPU.
struct Resources {
  int registers;     // For each thread.
  int shared_bytes;  // For each block.
  int local_bytes;   // For each thread.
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
  // A resident (cooperative) launch of at most this many blocks along x. They all run at once, and
  // so can wait for each other. A device without `has_resident_launch` runs one block.
  virtual Report launch_resident(std::int64_t /*blocks*/, const Slot* arguments,
                                 Interrupter& interrupter) {
    return launch({1, 1, 1}, arguments, interrupter);
  }
  // Kernels that differ only in their sites may share their code. A stream or a queue launches that
  // code, so its reports must be translated to this kernel's sites.
  virtual Executable& shared_code() { return *this; }
  virtual void translate(Report& /*report*/) const {}
  // A shape that keeps more of these threads running, now that the code's needs are known.
  virtual std::optional<Dim3> better_block(const Dim3& /*threads*/) { return std::nullopt; }
  virtual std::optional<Resources> resources() const { return std::nullopt; }
};

// A compiled kernel that is not loaded, in parts that only its target understands. Nothing in it
// depends on the process.
using MachineCode = std::vector<std::string>;

// Which compiler makes a GPU's assembly: LLVM's own back end, or the vendor's.
enum class Backend : std::uint8_t { Llvm, Nvvm };

// The execution model, which decides how code is optimised and where host code runs.
enum class DeviceKind : std::uint8_t {
  Cpu,  // Blocks run on the host's worker threads, and their threads as vector lanes.
  Gpu   // Threads run in warps.
};

// What a device is and what it can do. The driver decides by these, and never by a device's name.
struct DeviceInfo {
  std::string id;    // What users give as `device`.
  std::string name;  // The maker's name for it.
  std::string arch;  // What code is compiled for.
  DeviceKind kind = DeviceKind::Cpu;

  bool shares_host_memory = false;        // Kernels and the host can use each other's addresses.
  bool has_resident_launch = false;       // See Executable::launch_resident().
  bool has_asynchronous_streams = false;  // A launch on a stream may return before it has ended.
  bool has_vendor_backend = false;        // Otherwise Backend::Llvm is the only one.
  bool loads_images = false;              // See Device::load_image().
  bool has_watchdog = false;              // A launch that runs for seconds is killed.

  int processors = 0;
  int resident_threads = 0;  // On each of a GPU's processors at once.
  int warp_size = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t max_parameter_bytes = INT64_MAX;  // For all the parameters of a kernel.
  std::int64_t max_block_threads = 0;
  Dim3 max_block{};
  Dim3 max_grid{};
  Speeds speeds;
};

class Image;
class Stream;
class WorkQueue;
struct Product;

class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceInfo& info() const = 0;
  // A key for all but the kernel that decides what compile() would now give: the processor, and the
  // libraries that are not part of the package.
  virtual std::string code_target(Backend backend) const = 0;
  virtual std::unique_ptr<Buffer> allocate(std::size_t bytes) = 0;
  // To a buffer of this device, from one of `source`.
  virtual void copy(Buffer& to, Device& source, const Buffer& from, std::size_t bytes);
  // By default, one that runs each launch at once.
  virtual std::unique_ptr<Stream> new_stream();
  // Null for a device that runs each launch at once.
  virtual WorkQueue* work_queue() const { return nullptr; }
  // A block shape that suits the device, for a launch of this many threads. Each shape costs a
  // compile, so few are used.
  virtual Dim3 choose_block(const Dim3& threads) const = 0;
  // The kernel has been through the passes, and has its block size.
  virtual MachineCode compile(const ir::Function& kernel, Backend backend) = 0;
  virtual std::unique_ptr<Executable> load(const ir::Function& kernel, const MachineCode& code) = 0;
  // Loads foreign assembly or machine code. Only for a device with `loads_images`.
  virtual std::shared_ptr<Image> load_image(const std::string& code);
  // Computes a product with the vendor's library, in order with the queue, or returns false.
  virtual bool multiply(const Product& /*product*/) { return false; }
};

}  // namespace gk::runtime
