#include "driver/library/prelude_kernel.h"

#include <map>

#include "driver/choose_device.h"
#include "driver/interrupter.h"
#include "driver/kernel/lower_kernel.h"
#include "driver/profile.h"
#include "driver/r_callbacks.h"

namespace gk {
namespace {

KernelSpecialisation& find_program(const char* name, ir::Type type) {
  // Never destroyed, as R and the driver may have gone by then.
  static auto& programs = *new std::map<std::pair<std::string, ir::Type>, Kept>;
  Kept& kept = programs[{name, type}];
  if (!kept.specialisation) {
    const Rcpp::RObject kernel = callback::library_kernel(name, type);
    kept = general_program(kernel).value();
  }
  return static_cast<KernelSpecialisation&>(*kept.specialisation);
}

}  // namespace

runtime::LaunchShape cover(const runtime::Device& device, std::int64_t threads) {
  return runtime::plan_launch(device, {std::nullopt, std::nullopt, ir::Dim3{threads, 1, 1}});
}

void launch_library_kernel(runtime::Device& device, const char* name, ir::Type type,
                           const runtime::LaunchShape& shape,
                           std::initializer_list<KernelArgument> arguments) {
  KernelSpecialisation& kernel = find_program(name, type);
  std::vector<runtime::Slot> slots(kernel.program.function.parameters.size());
  for (const front::Input& input : kernel.program.inputs) {
    ensure(static_cast<std::size_t>(input.source.argument) < arguments.size(),
           "a library kernel reads only the arguments that it is given");
    const KernelArgument& argument = arguments.begin()[input.source.argument];
    slots[kernel.position(input.values[0])] = argument.slot;
    if (input.is_array) slots[kernel.position(input.values[1])] = argument.length;
  }
  const auto code =
      kernel.variants.find(device, backend_for(device), shape, slots.data(), /*has_aliases=*/false);
  profile_threads(ir::volume(shape.grid) * ir::volume(shape.block));
  RInterrupter interrupter;
  const runtime::Report report = code->launch(shape.grid, slots.data(), interrupter);
  interrupter.resume();
  ensure(report.failed_site == 0, "a library kernel does not fail");
}

}  // namespace gk
