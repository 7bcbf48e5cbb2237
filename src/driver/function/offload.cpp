#include "driver/function/offload.h"

#include "passes/array/tuning.h"
#include "targets/cpu/cpu.h"

namespace gk {

using array_passes::kOffloadTuning;

double library_work(ir::Library routine, const runtime::Slot* arguments) {
  const auto number = [&](std::size_t k) { return static_cast<double>(arguments[k]); };
  return number(0) * (routine == ir::Library::Product ? kOffloadTuning.product_work * number(6)
                                                      : kOffloadTuning.sort_work);
}

// Compares the CPU's time for the work with that of a launch and of the transfers that each needs.
bool Offload::is_better_on_gpu(double work, const std::vector<void*>& arrays) const {
  if (arrays_.gpu() == nullptr) return false;
  if (code_.placement == array_passes::Placement::Gpu) return true;
  const double cpu_speed =
      kOffloadTuning.core_work_per_nanosecond * cpu::device().info().processors;
  double nanoseconds_saved = work / cpu_speed - kOffloadTuning.launch_nanoseconds;
  for (void* array : arrays) {
    const double bytes_saved = static_cast<double>(arrays_.bytes_to_move(array, false)) -
                               static_cast<double>(arrays_.bytes_to_move(array, true));
    nanoseconds_saved += bytes_saved / kOffloadTuning.bytes_per_nanosecond;
  }
  return nanoseconds_saved > 0;
}

Offload::Choice Offload::for_task(std::size_t number, const runtime::Slot* arguments,
                                  std::optional<array_passes::Mapping> forced) {
  const array_passes::Task& task = code_.plan.tasks[number];
  const ir::Function& code = task.code;
  std::vector<void*> arrays;
  double longest = 0;
  for (std::size_t k = 0;
       k < code.parameters.size() && (arrays_.may_use_gpu() || task.terms.size() > 1); ++k) {
    if (code.type(code.parameters[k].value) != ir::Type::Pointer) continue;
    if (arrays_.may_use_gpu()) arrays.push_back(runtime::address_in(arguments[k]));
    longest =
        std::max(longest, static_cast<double>(arrays_.length(runtime::address_in(arguments[k]))));
  }
  if (task.needs_gpu)
    return {arrays_.gpu(), array_passes::schedule(task, arguments, true, forced, longest)};
  const array_passes::Schedule here =
      array_passes::schedule(task, arguments, false, forced, longest);
  if (!task.fits_gpu() || !is_better_on_gpu(here.work, arrays)) return {&cpu::device(), here};
  const array_passes::Schedule there =
      array_passes::schedule(task, arguments, true, forced, longest);
  const bool is_idle = there.mapping == array_passes::Mapping::Serial &&
                       static_cast<double>(there.chunks) < kOffloadTuning.min_serial_chunks &&
                       there.work > kOffloadTuning.max_idle_work;
  return is_idle ? Choice{&cpu::device(), here} : Choice{arrays_.gpu(), there};
}

runtime::Device& Offload::for_library(ir::Library routine, ir::Type /*type*/, int /*site*/,
                                      const runtime::Slot* arguments,
                                      const std::vector<void*>& arrays) {
  return is_better_on_gpu(library_work(routine, arguments), arrays) ? *arrays_.gpu()
                                                                    : cpu::device();
}

}  // namespace gk
