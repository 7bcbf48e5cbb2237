#include "driver/worklist/plan.h"

#include "passes/scalar/passes.h"
#include "runtime/code_cache.h"

namespace gk {
namespace {

namespace worklist = passes::worklist;

// These kernels loop over scattered data, so the CPU does not run their threads as vector lanes.
KernelVariants::Compiler worklist_compiler(ir::Value control) {
  return [control](ir::Function kernel, runtime::Device& device, runtime::Backend backend) {
    const bool is_cpu = device.info().kind == runtime::DeviceKind::Cpu;
    passes::optimise(kernel, is_cpu ? passes::Threads::Scalar : passes::Threads::InWarps);
    worklist::signal_failures(kernel, control);
    return runtime::find_code(device, kernel, backend);
  };
}

}  // namespace

WorklistPlan::WorklistPlan(const std::shared_ptr<Specialisation>& source, bool is_resident,
                           const worklist::Switches& switches, worklist::RunLoop run_loop)
    : source(source),
      is_resident(is_resident),
      switches(switches),
      lowered(is_resident ? worklist::make_resident(source->program.function, switches)
                          : worklist::make_forking(source->program.function, switches, run_loop)),
      program(lowered.program, worklist_compiler(lowered.control)) {
  for (const ir::Function& loop : lowered.loops)
    loops.emplace_back(loop, worklist_compiler(lowered.control));
}

std::shared_ptr<WorklistPlan> find_plan(SEXP kernel, const std::shared_ptr<Specialisation>& source,
                                        const runtime::Device& device,
                                        const worklist::Switches& switches,
                                        worklist::RunLoop run_loop) {
  const runtime::DeviceInfo& info = device.info();
  const bool is_resident = info.has_resident_launch;
  if (!is_resident && info.kind != runtime::DeviceKind::Cpu)
    throw DeviceError("Worklists cannot run on " + info.id + ", which has no resident launch.");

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
  auto made = std::make_shared<WorklistPlan>(source, is_resident, switches, run_loop);
  const auto is_stale = [](const auto& plan) { return plan->source.expired(); };
  plans->erase(std::remove_if(plans->begin(), plans->end(), is_stale), plans->end());
  return plans->emplace_back(std::move(made));
}

}  // namespace gk
