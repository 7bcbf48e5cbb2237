#include "driver/worklist/plan.h"

#include "passes/scalar/passes.h"

namespace gk {
namespace {

namespace worklist = passes::worklist;

// These kernels loop over scattered data, so the CPU does not run their threads as vector lanes.
std::shared_ptr<runtime::Executable> compile_worklist_kernel(ir::Function kernel,
                                                             runtime::Device& device,
                                                             runtime::Backend backend) {
  const bool is_cpu = device.info().kind == runtime::DeviceKind::Cpu;
  kernel =
      optimised(std::move(kernel), is_cpu ? passes::Threads::Scalar : passes::Threads::InWarps);
  worklist::signal_failures(kernel);
  return find_profiled_code(device, kernel, backend);
}

}  // namespace

WorklistPlan::WorklistPlan(const std::shared_ptr<Specialisation>& source, bool is_resident,
                           const worklist::Switches& switches)
    : source(source),
      is_resident(is_resident),
      switches(switches),
      lowered(is_resident ? worklist::make_resident(source->program.function, switches)
                          : worklist::make_forking(source->program.function, switches)),
      program(lowered.program, compile_worklist_kernel) {
  for (const ir::Function& loop : lowered.loops) loops.emplace_back(loop, compile_worklist_kernel);
}

std::shared_ptr<WorklistPlan> find_plan(SEXP kernel, const std::shared_ptr<Specialisation>& source,
                                        const runtime::Device& device,
                                        const worklist::Switches& switches) {
  const runtime::DeviceInfo& info = device.info();
  const bool is_resident = info.has_resident_launch;
  if (!is_resident && info.kind != runtime::DeviceKind::Cpu)
    throw DeviceError("Worklists cannot run on " + info.id +
                      ", which has no cooperative launch. Use device = \"cpu\".");

  using Plans = std::vector<std::shared_ptr<WorklistPlan>>;
  static SEXP symbol = Rf_install("plans");
  auto* plans = handle_in<Plans>(kernel, symbol);
  if (plans == nullptr) plans = &set_handle(kernel, symbol, Plans());
  for (const auto& plan : *plans) {
    if (plan->source.lock() == source && plan->is_resident == is_resident &&
        plan->switches == switches) {
      return plan;
    }
  }
  auto made = std::make_shared<WorklistPlan>(source, is_resident, switches);
  const auto is_stale = [](const auto& plan) { return plan->source.expired(); };
  plans->erase(std::remove_if(plans->begin(), plans->end(), is_stale), plans->end());
  return plans->emplace_back(std::move(made));
}

}  // namespace gk
