#include "driver/function/explain.h"

#include "driver/choose_device.h"
#include "driver/function/attempts.h"
#include "driver/function/call.h"
#include "driver/r_callbacks.h"
#include "runtime/toolchain.h"
#include "targets/cpu/cpu.h"
#include "targets/registry.h"

namespace gk {
namespace {

Explanation::Places places(const front::Program& program, const std::set<int>& sites) {
  Explanation::Places found;
  for (const int site : sites) {
    if (site != 0) found.push_back(program.sites[site - 1].place);
  }
  return found;
}

std::set<std::string> operations(const array_passes::Task& task) {
  const ir::Node& loop = task.loop();
  if (loop.role == ir::Role::Tasks) return {"histogram"};
  if (loop.role == ir::Role::Scalars) return {"scalars"};
  std::set<std::string> found;
  const std::function<void(const ir::Node&, bool)> add = [&](const ir::Node& construct,
                                                             bool is_inner) {
    for (const ir::Region& region : construct.regions) {
      for (const ir::Node& node : region) {
        const std::string prefix = is_inner ? "segmented " : "";
        const bool counts = node.op == ir::Op::Count && (is_inner || !task.has_filter);
        if (node.op == ir::Op::Reduce || counts) found.insert(prefix + "reduce");
        if (node.op == ir::Op::Scan)
          found.insert(prefix + (task.has_filter && !is_inner ? "filter" : "scan"));
        if (node.op == ir::Op::Store && (is_inner || !task.has_filter))
          found.insert(prefix + "map");
        add(node, is_inner || node.op == ir::Op::ParallelFor);
      }
    }
  };
  add(loop, false);
  if (found.empty()) found.insert("check");
  return found;
}

Explanation::Choice choice_for(StepId step, const CallOutcome& outcome) {
  using Reason = Verdict::Reason;
  Verdict verdict = outcome.verdicts.of(step);
  if (verdict.reason != Reason::Named && targets::gpu_prospect().info == nullptr)
    verdict = {Reason::NoGpu};
  const bool is_on_gpu =
      verdict.chooses_gpu() || (verdict.reason == Reason::Named && outcome.gpu != nullptr);
  return {is_on_gpu ? outcome.gpu : &cpu::device(), verdict};
}

// Where the host ran a task's loop, the tasks inside that did the work. They follow it in the plan.
Explanation::Choice choice_for_task(std::size_t task, const CallOutcome& outcome) {
  const std::vector<array_passes::Task>& tasks = outcome.code->plan.tasks;
  const auto of = [&](std::size_t k) {
    return choice_for({StepId::Kind::Task, static_cast<std::int64_t>(k)}, outcome);
  };
  Explanation::Choice shown = of(task);
  for (std::size_t k = task + 1; k < tasks.size() && tasks[k].is_alternative; ++k) {
    const Verdict inner = of(k).verdict;
    if (!shown.verdict.chooses_gpu() &&
        (inner.chooses_gpu() || inner.cpu_time > shown.verdict.cpu_time))
      shown = of(k);
  }
  return shown;
}

Explanation describe(const CallOutcome& outcome) {
  const front::Program& program = outcome.specialisation->program;
  const array_passes::Plan& plan = outcome.code->plan;
  Explanation result;
  for (std::size_t k = 0; k < plan.tasks.size(); ++k) {
    const array_passes::Task& task = plan.tasks[k];
    result.kernels.push_back({task.code.name, operations(task), task.stages,
                              places(program, task.code.origins[0]), !task.inner_spaces.empty(),
                              task.is_alternative, choice_for_task(k, outcome)});
  }
  for (const auto& [site, routine] : plan.library_calls) {
    result.library_calls.push_back({ir::kLibraryNames[static_cast<int>(routine)],
                                    places(program, {site}),
                                    choice_for({StepId::Kind::LibraryCall, site}, outcome)});
  }
  for (const array_passes::SerialLoop& loop : plan.serial_loops)
    result.serial_loops.push_back({static_cast<int>(loop.reason), places(program, {loop.site})});
  return result;
}

std::string stage_text(const WholeFunction& function, const HostCode& code,
                       const std::string& stage) {
  if (stage == "ir") {
    ir::Function fused = function.function();
    array_passes::fuse(fused, code.reorders);
    return ir::print(fused);
  }
  const bool on_gpu = stage == "llvm" || stage == "ptx";
  std::list<ir::Function> kernels;
  for (std::size_t k = 0; k < code.plan.tasks.size(); ++k) {
    const array_passes::Task& task = code.plan.tasks[k];
    array_passes::Shape shape = code.usual_shape(k);
    if (!on_gpu && shape.uses_blocks()) shape = {array_passes::Mapping::Inner};
    for (int pass = 0; pass < task.stages && !task.is_alternative; ++pass) {
      kernels.push_back(array_passes::build_kernel(task, pass, shape, on_gpu).code);
      if (pass + 1 < task.stages) kernels.back().name += "_pass" + std::to_string(pass + 1);
    }
  }
  if (on_gpu) {
    runtime::ModuleSource source{code.plan.host.name, callback::default_data_layout(), {}};
    for (const ir::Function& kernel : kernels) source.functions.push_back(&kernel);
    runtime::Toolchain& toolchain = targets::toolchain();
    return stage == "llvm"
               ? toolchain.llvm_text(source)
               : toolchain.assembly(source, toolchain.oldest_arch(), find_backend(R_NilValue));
  }
  kernels.push_front(code.plan.host);
  std::string text;
  for (const ir::Function& kernel : kernels)
    text += stage == "asm" ? cpu::assembly(kernel) : cpu::llvm_text(kernel);
  return text;
}

}  // namespace

Explanation explain(const CallOutcome& outcome) {
  Explanation described = describe(outcome);
  described.device = outcome.gpu != nullptr ? outcome.gpu : &cpu::device();
  return described;
}

std::string function_code(SEXP compiled, const std::string& stage) {
  const auto function =
      std::static_pointer_cast<WholeFunction>(last_used(compiled, lower_whole_function));
  if (!function || !function->latest())
    throw ArgumentError("The function has no code yet. Call it once, or `explain()` it.");
  return stage_text(*function, *function->latest(), stage);
}

}  // namespace gk
