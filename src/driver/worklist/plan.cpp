#include "driver/worklist/plan.h"

#include "passes/scalar/passes.h"
#include "runtime/code_cache.h"

namespace gk {
namespace {

namespace worklist = passes::worklist;

front::Program program_of(ir::Function function) {
  front::Program program;
  program.function = std::move(function);
  return program;
}

// Its threads loop over scattered data, so on the CPU too they run one at a time.
class Part final : public Specialisation {
 public:
  Part(ir::Function function, ir::Value control)
      : Specialisation(program_of(std::move(function))), control_(control) {}

  std::shared_ptr<runtime::Executable> compile(ir::Function kernel, runtime::Device& device,
                                               runtime::Backend backend) const override {
    passes::optimise(kernel, device.info().shares_host_memory ? passes::Threads::Scalar
                                                              : passes::Threads::InWarps);
    worklist::signal_failures(kernel, control_);
    return runtime::find_code(device, kernel, backend);
  }

 private:
  const ir::Value control_;
};

using Plans = std::vector<std::shared_ptr<Plan>>;

}  // namespace

std::shared_ptr<Plan> find_plan(SEXP kernel, const std::shared_ptr<Specialisation>& source,
                                bool is_for_cpu, const worklist::Switches& switches,
                                worklist::RunLoop run_loop) {
  static SEXP symbol = Rf_install("plans");
  auto* plans = handle_in<Plans>(kernel, symbol);
  if (plans == nullptr) plans = &set_handle(kernel, symbol, Plans());
  for (const std::shared_ptr<Plan>& plan : *plans) {
    if (plan->source.lock() == source && plan->is_for_cpu == is_for_cpu &&
        plan->switches == switches) {
      return plan;
    }
  }
  const auto is_stale = [](const std::shared_ptr<Plan>& plan) { return plan->source.expired(); };
  plans->erase(std::remove_if(plans->begin(), plans->end(), is_stale), plans->end());

  const ir::Function& function = source->program.function;
  auto plan = std::make_shared<Plan>();
  plan->source = source;
  plan->is_for_cpu = is_for_cpu;
  plan->switches = switches;
  worklist::Lowered& lowered = plan->layout =
      is_for_cpu ? worklist::make_forking(function, switches, run_loop)
                 : worklist::make_resident(function, switches);
  plan->program = std::make_unique<Part>(std::move(lowered.program), lowered.control);
  for (ir::Function& loop : lowered.loops)
    plan->loops.push_back(std::make_unique<Part>(std::move(loop), lowered.control));
  plans->push_back(plan);
  return plan;
}

}  // namespace gk
