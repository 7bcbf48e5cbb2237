#include "driver/function/offload.h"

#include "driver/r_bridge.h"
#include "targets/cpu/cpu.h"
#include "targets/registry.h"

namespace gk {
namespace {

using array_passes::Mapping;
using array_passes::Placement;

}  // namespace

std::optional<Mapping> mapping_option() {
  static SEXP option = Rf_install("gpukernel.version");
  SEXP name = Rf_GetOption1(option);
  if (name == R_NilValue) return std::nullopt;
  for (std::size_t k = 0;
       TYPEOF(name) == STRSXP && Rf_length(name) == 1 && k < array_passes::kMappingNames.size();
       ++k) {
    if (front::r::text(name) == array_passes::kMappingNames[k]) return static_cast<Mapping>(k);
  }
  throw ArgumentError(
      R"(The option `gpukernel.version` must be "outer", "inner", "block", "team", )"
      R"("serial" or "host".)");
}

Verdict Verdicts::of(StepId step) const {
  const auto found = decided.find(step);
  return found != decided.end() ? found->second : Verdict{otherwise};
}

Offload::Offload(const array_passes::Plan& plan, const ArraySource& arrays, Freedom freedom,
                 bool is_forecast)
    : plan_(plan),
      arrays_(arrays),
      freedom_(freedom),
      is_forecast_(is_forecast),
      forced_(mapping_option()),
      policy_(freedom.gpu) {}

Offload::Choice Offload::for_task(std::size_t number, const runtime::Slot* arguments,
                                  double repeats) {
  const array_passes::Task& task = plan_.tasks[number];
  const std::vector<ir::Parameter>& parameters = task.code.parameters;
  const auto for_each_array = [&](const auto& visit) {
    for (std::size_t k = 0; k < parameters.size(); ++k) {
      if (task.code.type(parameters[k].value) == ir::Type::Pointer)
        visit(parameters[k], arguments[k]);
    }
  };
  double longest = 0;
  if (task.terms.size() > 1) {
    for_each_array([&](const ir::Parameter& /*parameter*/, runtime::Slot array) {
      longest = std::max(longest, arrays_.length(array));
    });
  }
  const auto schedule = [&](bool on_gpu) {
    return array_passes::schedule(task, arguments, on_gpu, forced_, longest);
  };
  if (task.needs_gpu || (freedom_.placement == Placement::Gpu && task.fits_gpu()))
    return {freedom_.gpu, schedule(true)};
  const Choice here{&cpu::device(), schedule(false)};
  if (!task.fits_gpu() || here.schedule.chunks == 0 ||
      stays_at_once(task.stages * here.schedule.work, repeats))
    return here;

  const array_passes::Schedule there = schedule(true);
  Demand demand;
  demand.has_inner_steps = here.schedule.shape.mapping == Mapping::Host;
  if (demand.has_inner_steps && there.shape.mapping == Mapping::Host) return here;
  for_each_array([&](const ir::Parameter& parameter, runtime::Slot array) {
    add_array(demand, array, task.code[parameter.value].array.element.value_or(ir::Type::Double),
              !parameter.is_written || !task.is_repeatable, parameter.is_written);
  });
  demand.on_cpu = task_workload(task, here.schedule, demand.array_bytes);
  demand.on_gpu = task_workload(task, there, demand.array_bytes);
  runtime::Device& device =
      choose({StepId::Kind::Task, static_cast<std::int64_t>(number)}, demand, repeats);
  return &device == here.device ? here : Choice{&device, there};
}

runtime::Device& Offload::for_library(ir::Library routine, ir::Type type, int site,
                                      const runtime::Slot* arguments, runtime::Slot result,
                                      double repeats) {
  if (freedom_.placement == Placement::Gpu) return *freedom_.gpu;
  Demand demand;
  demand.on_cpu = library_workload(routine, type, arguments, runtime::DeviceKind::Cpu);
  if (stays_at_once(demand.on_cpu.work, repeats)) return cpu::device();
  demand.on_gpu = library_workload(routine, type, arguments, runtime::DeviceKind::Gpu);
  add_array(demand, result, routine == ir::Library::Order ? ir::Type::Int32 : type, false, true);
  for (const runtime::Slot operand : library_operands(routine, arguments))
    add_array(demand, operand, type, true, false);
  return choose({StepId::Kind::LibraryCall, site}, demand, repeats);
}

bool Offload::prefers_gpu(std::int64_t question, double work,
                          const std::vector<runtime::Slot>& arrays) {
  if (freedom_.placement != Placement::Either) return freedom_.placement == Placement::Gpu;
  Demand demand;
  for (const runtime::Slot array : arrays) add_array(demand, array, ir::Type::Double, true, false);
  demand.on_cpu = method_workload(work, demand.array_bytes, runtime::DeviceKind::Cpu);
  demand.on_gpu = method_workload(work, demand.array_bytes, runtime::DeviceKind::Gpu);
  return &choose({StepId::Kind::ChoiceOfMethod, question}, demand, 1) == freedom_.gpu;
}

Verdicts Offload::verdicts() const {
  if (freedom_.fixed_by) return {{}, *freedom_.fixed_by};
  return {policy_.verdicts()};
}

bool Offload::stays_at_once(double work, double repeats) {
  return freedom_.fixed_by || policy_.passes_over(work, repeats);
}

void Offload::add_array(Demand& demand, runtime::Slot array, ir::Type element, bool is_read,
                        bool is_written) const {
  const double bytes = arrays_.length(array) * size_in_bytes(element);
  demand.array_bytes += bytes;
  demand.to_host.add(arrays_.bytes_to_move(array, false));
  if (is_read) demand.to_gpu.add(arrays_.bytes_to_move(array, true));
  if (is_written && arrays_.is_result(array)) demand.results.add(bytes);
}

runtime::Device& Offload::choose(StepId step, const Demand& demand, double repeats) {
  if (!policy_.decide(step, demand, repeats).chooses_gpu()) return cpu::device();
  runtime::Device& gpu = *policy_.gpu();
  if (freedom_.gpu != nullptr || is_forecast_) return gpu;
  if (targets::can_open(gpu)) throw RestartWithGpu{&gpu};
  note_gpu_failure();
  freedom_.fixed_by = Verdict::Reason::GpuFailed;
  return cpu::device();
}

}  // namespace gk
