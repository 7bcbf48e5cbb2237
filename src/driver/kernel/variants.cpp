#include "driver/kernel/variants.h"

#include <algorithm>

#include "driver/kernel/sliced_kernel.h"
#include "driver/profile.h"
#include "runtime/code_cache.h"
#include "runtime/disk_cache.h"

namespace gk {
namespace {

constexpr std::size_t kMaxVariants = 32;

}  // namespace

std::shared_ptr<runtime::Executable> find_profiled_code(runtime::Device& device,
                                                        const ir::Function& kernel,
                                                        runtime::Backend backend,
                                                        bool is_never_queued) {
  const auto profile = [&](const std::function<void()>& compile) {
    const Step step("compile", kernel.name, &device);
    compile();
  };
  return runtime::find_code(device, kernel, backend, {is_never_queued, profile});
}

ir::Function optimised(ir::Function kernel, passes::Threads threads) {
  const auto optimise = [&] {
    passes::optimise(kernel, threads);
    return std::move(kernel);
  };
  return runtime::disk::memoise("kernel", optimise, kernel, threads);
}

std::shared_ptr<runtime::Executable> optimise_and_compile(ir::Function kernel,
                                                          runtime::Device& device,
                                                          runtime::Backend backend) {
  const bool is_cpu = device.info().kind == runtime::DeviceKind::Cpu;
  const auto threads = is_cpu ? passes::Threads::InLanes : passes::Threads::InWarps;
  return find_profiled_code(device, optimised(std::move(kernel), threads), backend);
}

KernelVariants::KernelVariants(const ir::Function& kernel, Compiler compiler)
    : compile(std::move(compiler)),
      kernel_(kernel),
      is_index_(passes::find_index_parameters(kernel)),
      is_size_(passes::find_size_parameters(kernel)),
      has_loop_(ir::uses(kernel, ir::Op::Loop)) {}

std::shared_ptr<runtime::Executable> KernelVariants::find(runtime::Device& device,
                                                          runtime::Backend backend,
                                                          const runtime::LaunchShape& shape,
                                                          const runtime::Slot* arguments,
                                                          bool has_aliases, bool may_slice) {
  if (!facts_) facts_.emplace();
  facts_->observe(kernel_, is_index_, shape, arguments, has_aliases);
  if (!kernel_.scratch.empty()) size_scratch(shape, arguments);
  const bool is_sliced = may_slice && needs_slices(device.info(), shape);
  for (const Variant& variant : variants_) {
    if (variant.device == &device && variant.backend == backend && variant.is_sliced == is_sliced &&
        variant.facts == *facts_)
      return variant.code;
  }
  const auto compile_here = [&](ir::Function kernel) {
    return compile(std::move(kernel), device, backend);
  };
  SharedCode code = is_sliced ? compile_in_slices(as_launched(), is_index_, device, compile_here)
                              : compile_here(as_launched());
  if (variants_.size() == kMaxVariants) variants_.erase(variants_.begin());
  variants_.push_back({&device, backend, *facts_, is_sliced, code});
  return code;
}

// A kernel with no loop takes little longer than a pass over its arrays.
bool KernelVariants::needs_slices(const runtime::DeviceInfo& device,
                                  const runtime::LaunchShape& shape) const {
  return device.kind == runtime::DeviceKind::Gpu && can_slice(kernel_) &&
         (needs_workspace(device, local_bytes_) || (has_loop_ && has_many_waves(device, shape)));
}

void KernelVariants::size_scratch(const runtime::LaunchShape& shape,
                                  const runtime::Slot* arguments) {
  std::vector<runtime::Slot> sizes(shape.block.begin(), shape.block.end());
  for (std::size_t k = 0; k < is_size_.size(); ++k) {
    if (is_size_[k]) sizes.push_back(arguments[k]);
  }
  std::int64_t threads = 1;
  for (int axis = 0; axis < 3; ++axis)
    threads = std::max(threads, shape.grid[axis] * shape.block[axis]);
  sizes.push_back(threads);
  if (sizes == sized_for_) return;

  ir::Function exact = kernel_;
  exact.block_size = shape.block;
  exact.max_threads = threads;
  for (std::size_t k = 0; k < is_size_.size(); ++k) {
    const auto size = runtime::whole_number(exact.type(exact.parameters[k].value), arguments[k]);
    if (is_size_[k] && size) exact.parameters[k].bounds = {*size, *size};
  }
  passes::size_scratch(exact);
  std::vector<std::int64_t> capacities;
  for (const ir::Scratch& array : exact.scratch) capacities.push_back(array.capacity);
  facts_->set_capacities(capacities);
  local_bytes_ = passes::local_bytes(exact);
  sized_for_ = std::move(sizes);
}

ir::Function KernelVariants::as_launched() const {
  ir::Function kernel = kernel_;
  if (facts_) facts_->apply(kernel);
  if (facts_ && facts_->limits_threads()) passes::limit_threads(kernel);
  return kernel;
}

}  // namespace gk
