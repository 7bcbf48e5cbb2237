// Each GPU as a runtime::Device.
#include <array>
#include <limits>
#include <optional>

#include "ir/error.h"
#include "nvidia/compiler.h"
#include "nvidia/driver.h"
#include "nvidia/memory.h"
#include "nvidia/nvidia.h"

namespace gk::nvidia {
namespace {

using runtime::Dim3;
using runtime::Slot;

class Gpu final : public runtime::Device {
 public:
  Gpu(cuda::Device handle, runtime::DeviceInfo info, const Arch& arch)
      : handle_(handle), info_(std::move(info)), arch_(arch) {}

  const runtime::DeviceInfo& info() const override { return info_; }
  std::unique_ptr<runtime::Buffer> allocate(std::size_t bytes) override {
    return std::make_unique<DeviceBuffer>(context(), bytes);
  }
  Dim3 choose_block(const Dim3& threads) const override;
  std::unique_ptr<runtime::Executable> compile(const ir::Function& kernel,
                                               runtime::Backend backend) override;

  // A context takes time and memory, so a GPU that is only listed gets none. The primary one is
  // shared with other packages, and is kept until the process ends.
  cuda::Context context() {
    if (!context_) {
      cuda::Context retained = nullptr;
      check(driver().retain_context(&retained, handle_), "open the GPU");
      context_ = retained;
    }
    return context_;
  }

  ReportChannel& reports() {
    if (!reports_) reports_.emplace(context());
    return *reports_;
  }

 private:
  cuda::Device handle_;
  runtime::DeviceInfo info_;
  const Arch& arch_;
  cuda::Context context_ = nullptr;
  std::optional<ReportChannel> reports_;
};

class LoadedModule {
 public:
  LoadedModule(cuda::Context context, const std::string& ptx) : context_(context) {
    std::array<char, 4096> log{};
    cuda::JitOption options[] = {cuda::JitOption::ErrorLog, cuda::JitOption::ErrorLogSize};
    void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    const CurrentContext current(context_);
    if (const auto result = driver().load_module(&handle_, ptx.c_str(), 2, options, values)) {
      throw_driver_error(result, "load the kernel onto the GPU", log.data());
    }
  }
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule() {
    release_in(context_, [&] { driver().unload_module(handle_); });
  }

  cuda::Function function(const std::string& name) const {
    const CurrentContext current(context_);
    cuda::Function found = nullptr;
    check(driver().find_function(&found, handle_, name.c_str()), "find the kernel on the GPU");
    return found;
  }

 private:
  cuda::Context context_;
  cuda::Module handle_ = nullptr;
};

class GpuKernel final : public runtime::Executable {
 public:
  GpuKernel(Gpu& gpu, const ir::Function& kernel, const KernelCode& code)
      : gpu_(gpu),
        module_(gpu.context(), code.ptx),
        function_(module_.function(code.entry)),
        block_(*kernel.block_size),
        declared_(kernel.parameters.size()),
        pointers_(declared_ + 1) {}

  // The driver has no way to stop a running kernel, so the interrupter is not asked.
  runtime::Report launch(const Dim3& grid, const Slot* arguments, runtime::Interrupter&) override {
    const CurrentContext current(gpu_.context());
    ReportChannel& reports = gpu_.reports();
    Slot mailbox = reports.open();
    // The driver reads only as many bytes of each, and as many of them, as the kernel declares.
    for (std::size_t i = 0; i < declared_; ++i) pointers_[i] = const_cast<Slot*>(arguments + i);
    pointers_[declared_] = &mailbox;
    check(driver().launch(function_, grid[0], grid[1], grid[2], block_[0], block_[1], block_[2], 0,
                          nullptr, pointers_.data(), nullptr),
          "launch the kernel");
    check(driver().synchronize(nullptr), "finish the kernel");
    return reports.collect();
  }

 private:
  Gpu& gpu_;
  LoadedModule module_;
  cuda::Function function_;
  Dim3 block_;
  std::size_t declared_;
  std::vector<void*> pointers_;
};

Dim3 Gpu::choose_block(const Dim3& threads) const {
  if (threads[1] == 1 && threads[2] == 1) return {256, 1, 1};
  // In order of merit: a warp that lies along x reads neighbouring elements.
  constexpr Dim3 kShapes[] = {{32, 8, 1}, {256, 1, 1}, {4, 64, 1}, {1, 256, 1}, {4, 1, 64}};
  const auto threads_started = [&](const Dim3& block) {
    double total = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t blocks = (threads[axis] - 1) / block[axis] + 1;
      if (blocks > info_.max_grid[axis]) return std::numeric_limits<double>::infinity();
      total *= static_cast<double>(blocks) * static_cast<double>(block[axis]);
    }
    return total;
  };
  Dim3 best = kShapes[0];
  for (const Dim3& shape : kShapes) {
    if (2 * threads_started(shape) < threads_started(best)) best = shape;
  }
  return best;
}

std::unique_ptr<runtime::Executable> Gpu::compile(const ir::Function& kernel,
                                                  runtime::Backend backend) {
  ensure(kernel.is_kernel && kernel.block_size, "a device compiles kernels with a block size");
  return std::make_unique<GpuKernel>(*this, kernel, compile_kernel(kernel, arch_, backend));
}

// Null if the GPU is too old.
std::unique_ptr<Gpu> describe_gpu(int ordinal) {
  using cuda::Attribute;
  constexpr const char* kAction = "ask the driver about a GPU";
  cuda::Device handle = 0;
  check(driver().device(&handle, ordinal), kAction);
  const auto get = [&](Attribute attribute) {
    int value = 0;
    check(driver().device_attribute(&value, attribute, handle), kAction);
    return value;
  };
  const int number = 10 * get(Attribute::CapabilityMajor) + get(Attribute::CapabilityMinor);
  const Arch* arch = newest_arch_for(number);
  if (!arch) return nullptr;

  std::array<char, 256> name{};
  check(driver().device_name(name.data(), name.size() - 1, handle), kAction);
  std::size_t memory = 0;
  check(driver().device_memory(&memory, handle), kAction);
  runtime::DeviceInfo info;
  info.id = "cuda:" + std::to_string(ordinal);
  info.name = name.data();
  info.arch = arch->name();
  info.processors = get(Attribute::Processors);
  info.memory_bytes = static_cast<std::int64_t>(memory);
  info.max_block_threads = get(Attribute::MaxBlockThreads);
  info.max_block = {get(Attribute::MaxBlockX), get(Attribute::MaxBlockY),
                    get(Attribute::MaxBlockZ)};
  info.max_grid = {get(Attribute::MaxGridX), get(Attribute::MaxGridY), get(Attribute::MaxGridZ)};
  return std::make_unique<Gpu>(handle, std::move(info), *arch);
}

struct Census {
  std::vector<runtime::Device*> devices;
  std::string why_none;
};

Census take_census() {
  Census census;
  std::string problem = "The NVIDIA driver found no GPU.";
  int count = 0;
  try {
    check(driver().device_count(&count), "count the GPUs");
  } catch (const DeviceError& error) {
    problem = error.what();
    count = 0;
  }
  // One GPU that cannot be used does not hide the others.
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      if (auto gpu = describe_gpu(ordinal)) {
        census.devices.push_back(gpu.release());
      } else {
        problem = "The GPU is too old.";
      }
    } catch (const DeviceError& error) {
      problem = error.what();
    }
  }
  if (census.devices.empty()) {
    census.why_none = problem + " Running on a GPU takes an NVIDIA card (" + oldest_arch().name() +
                      " or later) and its driver; device = \"cpu\" needs neither.";
  }
  return census;
}

// Never destroyed: kernels and arrays may outlive static objects, and so may need their devices.
const Census& census() {
  static const Census* const taken = new Census(take_census());
  return *taken;
}

}  // namespace

const std::vector<runtime::Device*>& devices() { return census().devices; }

std::string why_no_devices() { return census().why_none; }

}  // namespace gk::nvidia
