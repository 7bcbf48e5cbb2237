#include "targets/nvidia/runtime/gpu.h"

#include <iterator>
#include <limits>

#include "ir/error.h"
#include "runtime/pool.h"
#include "targets/common/llvm_stamp.h"
#include "targets/nvidia/compiler.h"
#include "targets/nvidia/runtime/gpu_kernel.h"
#include "targets/nvidia/toolkit/toolkit.h"

namespace gk::nvidia {

using runtime::Dim3;

namespace {

// The mailbox is one more parameter.
std::int64_t parameter_bytes(const ir::Function& kernel) {
  return static_cast<std::int64_t>((kernel.parameters.size() + 1) * sizeof(runtime::Slot));
}

}  // namespace

int Gpu::attribute(cuda::Attribute which) const { return device_attribute(handle_, which); }

// A context takes time and memory, so a GPU that is only listed gets none. The primary one is
// shared with other packages, and is kept until the process ends.
cuda::Context Gpu::context() {
  if (!context_) {
    cuda::Context retained = nullptr;
    check(driver().retain_context(&retained, handle_), "open the GPU");
    context_ = retained;
  }
  return context_;
}

ReportChannel& Gpu::reports() {
  if (!reports_) reports_.emplace(*this, 1);
  return *reports_;
}

Staging& Gpu::staging() {
  if (!staging_) staging_.emplace(context());
  return *staging_;
}

void Gpu::release_idle_memory() {
  runtime::Pool::of(*this).release();
  const CurrentContext current(context());
  release_local_memory();
}

void Gpu::note_local_memory(std::size_t frame_bytes) {
  if (usual_stack_bytes_) return;
  std::size_t limit = 0;
  check(driver().get_limit(&limit, cuda::Limit::StackSize), "ask the driver about a GPU");
  if (frame_bytes > limit) usual_stack_bytes_ = limit;
}

bool Gpu::release_local_memory() {
  if (!usual_stack_bytes_) return false;
  queue_.forget_graphs();
  check(driver().set_limit(cuda::Limit::StackSize, *usual_stack_bytes_), "release local memory");
  usual_stack_bytes_.reset();
  return true;
}

std::unique_ptr<runtime::Buffer> Gpu::allocate(std::size_t bytes) {
  return std::make_unique<DeviceBuffer>(*this, bytes);
}

void Gpu::copy(runtime::Buffer& to, Device& source, const runtime::Buffer& from,
               std::size_t bytes) {
  auto* other = dynamic_cast<Gpu*>(&source);
  if (!other) return Device::copy(to, source, from, bytes);
  if (bytes == 0) return;
  // A short copy is a launch, so that it does not break up the graph of a loop.
  constexpr std::size_t kShortBytes = std::size_t{1} << 22;
  if (other == this && bytes <= kShortBytes) {
    const std::size_t bits = to.address() | from.address() | bytes;
    const std::size_t size = bits % 8 == 0 ? 8 : bits % 4 == 0 ? 4 : 1;
    return queue_.copy(to.address(), from.address(), size, bytes / size);
  }
  const CurrentContext current(context());
  constexpr const char* kAction = "copy on the GPU";
  queue_.begin_other_work({to.address(), from.address()});
  if (other == this)
    return check(driver().copy_within(to.address(), from.address(), bytes), kAction);
  // The driver orders this with the work of both GPUs.
  other->queue_.begin_other_work({from.address()});
  check(driver().copy_between(to.address(), context(), from.address(), other->context(), bytes),
        kAction);
  queue_.wait();
}

Dim3 Gpu::shape_block(const Dim3& threads, int size) const {
  const int warp = info_.warp_size;
  if ((threads[1] == 1 && threads[2] == 1) || size % warp != 0) return {size, 1, 1};
  // In order of merit: a warp that lies along x reads neighbouring elements.
  const Dim3 shapes[] = {
      {warp, size / warp, 1}, {size, 1, 1}, {4, size / 4, 1}, {1, size, 1}, {4, 1, size / 4}};
  const auto threads_started = [&](const Dim3& block) {
    double total = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t blocks = (threads[axis] - 1) / block[axis] + 1;
      if (blocks > info_.max_grid[axis]) return std::numeric_limits<double>::infinity();
      total *= static_cast<double>(blocks) * static_cast<double>(block[axis]);
    }
    return total;
  };
  Dim3 best = shapes[0];
  for (const Dim3& shape : shapes) {
    if (2 * threads_started(shape) < threads_started(best)) best = shape;
  }
  return best;
}

std::string Gpu::code_target(runtime::Backend backend) const {
  std::string key = arch_.name() + targets::llvm_stamp() + stamp_of(ToolkitFile::Libdevice);
  if (backend == runtime::Backend::Nvvm) key += stamp_of(ToolkitFile::Libnvvm);
  return key;
}

void Gpu::check_parameter_bytes(const ir::Function& kernel) const {
  const std::int64_t bytes = parameter_bytes(kernel);
  if (bytes > info_.max_parameter_bytes) {
    throw DeviceError("The inputs of `" + kernel.name + "` need " + std::to_string(bytes) +
                      " bytes of parameters, but " + info_.id + " allows " +
                      std::to_string(info_.max_parameter_bytes) +
                      ". Put several of them in one array.");
  }
}

runtime::MachineCode Gpu::compile(const ir::Function& kernel, runtime::Backend backend) {
  ensure(kernel.is_kernel && kernel.block_size, "a device compiles kernels with a block size");
  check_parameter_bytes(kernel);
  Arch arch = arch_;
  if (parameter_bytes(kernel) > kUsualParameterBytes)
    arch.ptx_version = std::max(arch.ptx_version, kPtxOfLongParameters);
  const KernelCode code = compile_kernel(kernel, arch, backend);
  return {code.ptx, code.entry};
}

std::unique_ptr<runtime::Executable> Gpu::load(const ir::Function& kernel,
                                               const runtime::MachineCode& machine_code) {
  check_parameter_bytes(kernel);  // The code may have been made under another driver.
  const KernelCode code{machine_code.at(0), machine_code.at(1)};
  for (auto known = modules_.begin(); known != modules_.end();)
    known = known->second.expired() ? modules_.erase(known) : std::next(known);
  std::shared_ptr<LoadedModule> module = modules_[code.ptx].lock();
  if (!module) module = std::make_shared<LoadedModule>(*this, code.ptx);
  // Linked C++ may have variables, which kernels must not come to share by chance.
  if (kernel.linked.empty()) modules_[code.ptx] = module;
  const runtime::EntryPoint entry{
      code.entry, std::vector<std::size_t>(kernel.parameters.size(), sizeof(runtime::Slot))};
  return std::make_unique<GpuKernel>(module, entry, *kernel.block_size);
}

std::shared_ptr<runtime::Image> Gpu::load_image(const std::string& code) {
  return std::make_shared<LoadedModule>(*this, code);
}

}  // namespace gk::nvidia
