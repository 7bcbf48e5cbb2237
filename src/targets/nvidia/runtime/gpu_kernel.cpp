#include "targets/nvidia/runtime/gpu_kernel.h"

#include <algorithm>
#include <array>

#include "ir/error.h"
#include "runtime/launch_shape.h"
#include "targets/nvidia/toolkit/jitlink.h"

namespace gk::nvidia {

using cuda::FunctionAttribute;
using runtime::Dim3;
using runtime::Slot;

namespace {

constexpr const char* kAsk = "ask the driver about the kernel";

}  // namespace

LoadedModule::LoadedModule(Gpu& gpu, const std::string& code) : gpu_(gpu) {
  std::array<char, 4096> log{};
  const auto load = [&](const std::string& image) {
    cuda::JitOption options[] = {cuda::JitOption::ErrorLog, cuda::JitOption::ErrorLogSize};
    void* values[] = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
    return driver().load_module(&handle_, image.c_str(), 2, options, values);
  };
  const CurrentContext current(gpu.context());
  gpu.retry_when_out_of_memory([&] {
    cuda::Result result = load(code);
    // A driver that is a little older than the toolkit refuses its PTX, but takes its machine code.
    if (result == cuda::kUnsupportedPtxVersion) {
      try {
        if (load(assemble(code, gpu.info().arch)) == cuda::kSuccess) result = cuda::kSuccess;
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the first stands.
      }
    }
    if (result != cuda::kSuccess)
      throw_driver_error(result, "load the code onto the GPU", log.data());
  });
}

LoadedModule::~LoadedModule() {
  release_in(gpu_.context(), [&] {
    gpu_.queue().forget_graphs();
    driver().unload_module(handle_);
  });
}

std::unique_ptr<runtime::Executable> LoadedModule::kernel(const runtime::EntryPoint& entry,
                                                          const Dim3& block) {
  auto kernel = std::make_unique<GpuKernel>(shared_from_this(), entry, block);
  kernel->check_parameters(entry);
  return kernel;
}

runtime::GlobalVariable LoadedModule::variable(const std::string& symbol) {
  const CurrentContext current(gpu_.context());
  cuda::Address address = 0;
  std::size_t bytes = 0;
  if (const auto result = driver().find_variable(&address, &bytes, handle_, symbol.c_str()))
    throw_driver_error(result, "find the variable `" + symbol + "` on the GPU");
  return {std::make_unique<DeviceRange>(gpu_, address, bytes), bytes};
}

GpuKernel::GpuKernel(std::shared_ptr<LoadedModule> module, const runtime::EntryPoint& entry,
                     const Dim3& block)
    : module_(std::move(module)),
      gpu_(module_->gpu()),
      block_(block),
      shared_bytes_(entry.shared_bytes),
      pointers_(entry.parameter_bytes.size() + 1) {
  std::size_t slot = 0;
  for (const std::size_t bytes : entry.parameter_bytes) {
    first_slots_.push_back(slot);
    slot += runtime::slots_for(bytes);
  }
  const CurrentContext current(gpu_.context());
  // The driver may put off loading the code until now.
  gpu_.retry_when_out_of_memory([&] {
    check(driver().find_function(&function_, module_->handle(), entry.symbol.c_str()),
          "find the kernel on the GPU");
  });
  max_threads_ = attribute(FunctionAttribute::MaxThreads);
  local_bytes_ = attribute(FunctionAttribute::LocalBytes);
  if (shared_bytes_ > 0) allow_shared_memory();
}

int GpuKernel::attribute(FunctionAttribute which) const {
  int value = 0;
  check(driver().function_attribute(&value, which, function_), kAsk);
  return value;
}

// The setting is the function's, which other kernels may share, so it is always the most.
void GpuKernel::allow_shared_memory() const {
  const int limit = gpu_.attribute(cuda::Attribute::MaxSharedBytes) -
                    attribute(FunctionAttribute::StaticSharedBytes);
  if (shared_bytes_ > limit) {
    runtime::refuse_launch(shared_bytes_, "bytes of dynamic shared memory", "sharedBytes",
                           gpu_.info(), limit);
  }
  check(driver().set_function_attribute(function_, FunctionAttribute::MaxDynamicSharedBytes, limit),
        "give the kernel its shared memory");
}

void GpuKernel::check_parameters(const runtime::EntryPoint& entry) const {
  if (!driver().parameter_info) return;
  const CurrentContext current(gpu_.context());
  const std::vector<std::size_t>& stated = entry.parameter_bytes;
  for (std::size_t k = 0; k <= stated.size(); ++k) {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    const cuda::Result result = driver().parameter_info(function_, k, &offset, &bytes);
    if (result == cuda::kInvalidValue) {
      bytes = 0;  // It has no such parameter.
    } else {
      check(result, kAsk);
    }
    const std::size_t wanted = k < stated.size() ? stated[k] : 0;
    if (bytes == wanted) continue;
    throw ArgumentError("Parameter " + std::to_string(k + 1) + " of `" + entry.symbol + "` has " +
                        std::to_string(bytes) + " bytes, but `types` gives it " +
                        std::to_string(wanted) + ".");
  }
}

// The driver reads only as many bytes of each, and as many of them, as the kernel declares.
void** GpuKernel::point_to(const Slot* arguments, Slot& mailbox) {
  for (std::size_t k = 0; k < first_slots_.size(); ++k)
    pointers_[k] = const_cast<Slot*>(arguments + first_slots_[k]);
  pointers_.back() = &mailbox;
  return pointers_.data();
}

void GpuKernel::check_block() const {
  if (ir::volume(block_) <= max_threads_) return;
  runtime::refuse_launch(ir::volume(block_), "threads in a block of this kernel", "maxThreads",
                         gpu_.info(), max_threads_);
}

// A smaller grid would not help, since the reserve does not depend on it.
void GpuKernel::blame_local_memory() const {
  constexpr std::int64_t kUsualStackBytes = 1024;
  if (local_bytes_ <= kUsualStackBytes) return;
  const runtime::DeviceInfo& info = gpu_.info();
  const std::int64_t threads = std::int64_t{info.processors} * info.resident_threads;
  throw DeviceError(
      "Could not launch the kernel: " + info.id + " is out of memory. Each thread has " +
      std::to_string(local_bytes_) + " bytes of local arrays, and the driver reserves them for " +
      "all the " + std::to_string(threads) + " threads that the GPU can hold, which takes " +
      std::to_string((local_bytes_ * threads) >> 20) + " of its " +
      std::to_string(info.memory_bytes >> 20) +
      " MiB. Make those arrays shorter, or give each thread a column of a gpuArray instead.");
}

std::int64_t GpuKernel::resident_blocks() {
  if (resident_blocks_ > 0) return resident_blocks_;
  if (!gpu_.info().has_resident_launch) {
    throw DeviceError("The blocks of this kernel wait for each other, but " + gpu_.info().id +
                      " has no cooperative launch. Use device = \"cpu\".");
  }
  int on_each = 0;
  check(driver().resident_blocks(&on_each, function_, static_cast<int>(ir::volume(block_)),
                                 shared_bytes_),
        kAsk);
  resident_blocks_ = std::max<std::int64_t>(std::int64_t{on_each} * gpu_.info().processors, 1);
  return resident_blocks_;
}

KernelCall GpuKernel::call(const Dim3& grid, const Slot* arguments) const {
  check_block();
  return {function_, grid, block_, {arguments, arguments + first_slots_.size()}};
}

void GpuKernel::start(const Dim3& grid, const Slot* arguments, Slot mailbox, cuda::Stream stream,
                      bool is_resident) {
  void** pointers = point_to(arguments, mailbox);
  check(is_resident ? driver().launch_resident(function_, std::min(grid[0], resident_blocks()), 1,
                                               1, block_[0], block_[1], block_[2], shared_bytes_,
                                               stream, pointers)
                    : driver().launch(function_, grid[0], grid[1], grid[2], block_[0], block_[1],
                                      block_[2], shared_bytes_, stream, pointers, nullptr),
        "launch the kernel");
}

void GpuKernel::enqueue(const Dim3& grid, const Slot* arguments, Slot mailbox, cuda::Stream stream,
                        bool is_resident) {
  check_block();
  with_local_memory([&] {
    gpu_.queue().begin_other_work();
    start(grid, arguments, mailbox, stream, is_resident);
  });
}

runtime::Report GpuKernel::launch_and_wait(const Dim3& grid, const Slot* arguments,
                                           bool is_resident) {
  const CurrentContext current(gpu_.context());
  ReportChannel& reports = gpu_.reports();
  enqueue(grid, arguments, reports.open(0), nullptr, is_resident);
  gpu_.queue().wait();
  return reports.collect(0);
}

// The driver has no way to stop a running kernel, so the interrupter is not asked.
runtime::Report GpuKernel::launch(const Dim3& grid, const Slot* arguments, runtime::Interrupter&) {
  return launch_and_wait(grid, arguments, /*is_resident=*/false);
}

runtime::Report GpuKernel::launch_resident(std::int64_t blocks, const Slot* arguments,
                                           runtime::Interrupter& /*interrupter*/) {
  return launch_and_wait({blocks, 1, 1}, arguments, /*is_resident=*/true);
}

// Of the sizes that keep the most threads resident, the calculator gives the largest.
std::optional<Dim3> GpuKernel::better_block(const Dim3& threads) {
  if (best_threads_ == 0) {
    const CurrentContext current(gpu_.context());
    int blocks = 0;
    int size = 0;
    check(driver().best_block_size(&blocks, &size, function_, nullptr, shared_bytes_,
                                   Gpu::kUsualBlockThreads),
          kAsk);
    best_threads_ = size > 0 ? size : Gpu::kUsualBlockThreads;
  }
  if (best_threads_ == ir::volume(block_)) return std::nullopt;
  return gpu_.shape_block(threads, best_threads_);
}

std::optional<runtime::Resources> GpuKernel::resources() const {
  const CurrentContext current(gpu_.context());
  const auto threads = static_cast<int>(ir::volume(block_));
  int blocks = 0;
  if (threads <= max_threads_)
    check(driver().resident_blocks(&blocks, function_, threads, shared_bytes_), kAsk);
  const int warp = gpu_.info().warp_size;
  const int warps = blocks * ((threads + warp - 1) / warp);
  return runtime::Resources{attribute(FunctionAttribute::Registers),
                            attribute(FunctionAttribute::StaticSharedBytes) + shared_bytes_,
                            local_bytes_, max_threads_,
                            static_cast<double>(warps * warp) / gpu_.info().resident_threads};
}

}  // namespace gk::nvidia
