// The machine code of one kernel: a variant for each device, back end and set of launch facts.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "passes/scalar/passes.h"
#include "runtime/facts.h"

namespace gk {

// As runtime::find_code(), with a step in the profile if the machine code has to be made.
std::shared_ptr<runtime::Executable> find_profiled_code(runtime::Device& device,
                                                        const ir::Function& kernel,
                                                        runtime::Backend backend,
                                                        bool is_never_queued = false);

// What the scalar passes make of it, which may be in the disk cache.
ir::Function optimised(ir::Function kernel, passes::Threads threads);

// Runs the scalar passes in the way that suits the device, and finds the machine code.
std::shared_ptr<runtime::Executable> optimise_and_compile(ir::Function kernel,
                                                          runtime::Device& device,
                                                          runtime::Backend backend);

class KernelVariants {
 public:
  // It is given the kernel with its block size and whatever else is known of the launch.
  using Compiler = std::function<std::shared_ptr<runtime::Executable>(
      ir::Function kernel, runtime::Device& device, runtime::Backend backend)>;

  // The kernel must outlive this object.
  KernelVariants(const ir::Function& kernel, Compiler compiler);

  const Compiler compile;

  // The code for this launch, which is compiled if no earlier launch had the same facts. If it
  // `may_slice`, the code may be such as no stream or queue can launch: see sliced_kernel.h.
  std::shared_ptr<runtime::Executable> find(runtime::Device& device, runtime::Backend backend,
                                            const runtime::LaunchShape& shape,
                                            const runtime::Slot* arguments, bool has_aliases,
                                            bool may_slice = false);

  // The kernel with the facts of the latest launch, before the passes.
  ir::Function as_launched() const;

 private:
  struct Variant {
    runtime::Device* device;
    runtime::Backend backend;
    runtime::Facts facts;
    bool is_sliced;
    std::shared_ptr<runtime::Executable> code;
  };

  bool needs_slices(const runtime::DeviceInfo& device, const runtime::LaunchShape& shape) const;
  void size_scratch(const runtime::LaunchShape& shape, const runtime::Slot* arguments);

  const ir::Function& kernel_;
  const std::vector<bool> is_index_;
  const std::vector<bool> is_size_;
  const bool has_loop_;
  std::int64_t local_bytes_ = 0;
  std::vector<runtime::Slot> sized_for_;  // The shape and sizes that the scratch arrays last had.
  std::optional<runtime::Facts> facts_;
  std::vector<Variant> variants_;
};

}  // namespace gk
