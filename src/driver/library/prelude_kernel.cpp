#include "driver/library/prelude_kernel.h"

#include <map>

#include "driver/choose_device.h"
#include "driver/interrupter.h"
#include "driver/kernel/lower_kernel.h"
#include "driver/profile.h"
#include "driver/r_callbacks.h"
#include "runtime/rounding.h"
#include "runtime/work_queue.h"

namespace gk {
namespace {

struct LibraryKernel {
  explicit LibraryKernel(Kept program)
      : kept(std::move(program)), variants(kept.specialisation->program.function, compile) {}

  // After a failure, what it would read may never have been written.
  static std::shared_ptr<runtime::Executable> compile(ir::Function kernel, runtime::Device& device,
                                                      runtime::Backend backend) {
    kernel.is_cancellable = device.work_queue() != nullptr;
    return optimise_and_compile(std::move(kernel), device, backend);
  }

  Kept kept;
  KernelVariants variants;
};

LibraryKernel& find_kernel(const char* name, ir::Type type) {
  // Never destroyed, as R and the driver may have gone by then.
  static auto& kernels = *new std::map<std::pair<std::string, ir::Type>, LibraryKernel>;
  if (const auto known = kernels.find({name, type}); known != kernels.end()) return known->second;
  const Rcpp::RObject kernel = callback::library_kernel(name, type);
  return kernels.try_emplace({name, type}, general_program(kernel).value()).first->second;
}

}  // namespace

runtime::LaunchShape cover(const runtime::Device& device, std::int64_t threads) {
  return runtime::plan_launch(device, {std::nullopt, std::nullopt, ir::Dim3{threads, 1, 1}});
}

runtime::LaunchShape cover_with_warps(std::int64_t warps) {
  constexpr std::int64_t kWarpsInBlock = 8;
  return {{runtime::divide_up(warps, kWarpsInBlock), 1, 1}, {kWarpsInBlock * ir::kWarpSize, 1, 1}};
}

void launch_library_kernel(runtime::Device& device, const char* name, ir::Type type,
                           const runtime::LaunchShape& shape,
                           std::initializer_list<KernelArgument> arguments) {
  LibraryKernel& found = find_kernel(name, type);
  const Specialisation& kernel = *found.kept.specialisation;
  std::vector<runtime::Slot> slots(kernel.program.function.parameters.size());
  for (const front::Input& input : kernel.program.inputs) {
    ensure(static_cast<std::size_t>(input.source.argument) < arguments.size(),
           "a library kernel reads only the arguments that it is given");
    const KernelArgument& argument = arguments.begin()[input.source.argument];
    slots[kernel.position(input.values[0])] = argument.slot;
    if (input.is_array) slots[kernel.position(input.values[1])] = argument.length;
  }
  const auto code =
      found.variants.find(device, backend_for(device), shape, slots.data(), /*has_aliases=*/false);
  profile_threads(ir::volume(shape.grid) * ir::volume(shape.block));
  if (runtime::WorkQueue* queue = device.work_queue())
    return queue->launch(*code, shape.grid, slots.data(), /*is_resident=*/false, nullptr);
  RInterrupter interrupter;
  const runtime::Report report = code->launch(shape.grid, slots.data(), interrupter);
  interrupter.resume();
  ensure(report.failed_site == 0, "a library kernel does not fail");
}

}  // namespace gk
