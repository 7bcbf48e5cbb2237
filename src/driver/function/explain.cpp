// What a whole function has been compiled to, for `explain()` and `showCode()`.
#include "driver/choose_device.h"
#include "driver/function/attempts.h"
#include "driver/function/call.h"
#include "targets/cpu/cpu.h"
#include "targets/nvidia/nvidia.h"

namespace gk {
namespace {

using Rcpp::Named;

Rcpp::List places(const front::Program& program, const std::set<int>& sites) {
  Rcpp::List found;
  for (const int site : sites) {
    if (site != 0) found.push_back(to_r(program.sites[site - 1].place));
  }
  return found;
}

std::set<std::string> operations(const array_passes::Task& task) {
  const ir::Node& over = task.over();
  if (over.role == ir::Role::Tasks) return {"histogram"};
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
  add(over, false);
  if (found.empty()) found.insert("check");
  return found;
}

Rcpp::List describe(const front::Program& program, const array_passes::Plan& plan) {
  Rcpp::List kernels;
  for (const array_passes::Task& task : plan.tasks) {
    kernels.push_back(Rcpp::List::create(
        Named("name") = utf8(task.code.name), Named("operations") = operations(task),
        Named("passes") = task.stages, Named("fused") = places(program, task.code.origins[0]),
        Named("is_nested") = !task.inner_rows.empty(),
        Named("is_alternative") = task.is_alternative));
  }
  Rcpp::List routines;
  for (const auto& [site, routine] : plan.library_calls)
    routines.push_back(
        Rcpp::List::create(Named("name") = ir::kLibraryNames[static_cast<int>(routine)],
                           Named("place") = places(program, {site})));
  Rcpp::List serial;
  for (const array_passes::SerialLoop& loop : plan.serial_loops)
    serial.push_back(Rcpp::List::create(Named("reason") = static_cast<int>(loop.reason) + 1,
                                        Named("place") = places(program, {loop.site})));
  return Rcpp::List::create(Named("kernels") = kernels, Named("routines") = routines,
                            Named("serial") = serial);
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
    for (int pass = 0; pass < task.stages && !task.is_alternative; ++pass) {
      kernels.push_back(
          array_passes::build_kernel(task, pass, code.usual_schedule(k), on_gpu).code);
      if (pass + 1 < task.stages) kernels.back().name += "_pass" + std::to_string(pass + 1);
    }
  }
  if (on_gpu) {
    nvidia::ModuleSource source{code.plan.host.name,
                                Rcpp::as<std::string>(front::r::lookup_here(
                                    front::r::own_namespace(), Rf_install("DefaultGPULayout"))),
                                {}};
    for (const ir::Function& kernel : kernels) source.functions.push_back(&kernel);
    return stage == "llvm" ? nvidia::llvm_text(source)
                           : nvidia::generate_ptx(source, "sm_75", find_backend(R_NilValue));
  }
  kernels.push_front(code.plan.host);
  std::string text;
  for (const ir::Function& kernel : kernels)
    text += stage == "asm" ? cpu::assembly(kernel) : cpu::llvm_text(kernel);
  return text;
}

}  // namespace
}  // namespace gk

// [[Rcpp::export(rng = false)]]
Rcpp::List explain_function(SEXP compiled, SEXP arguments) {
  using namespace gk;
  return with_conditions([&] {
    for (Speculation speculation(compiled);;) {
      const FunctionCall call(compiled, arguments, speculation);
      RunArrays arrays(call.gpu, call.home);
      const std::vector<runtime::Slot> slots = call.pass_inputs(arrays);
      if (abandons_guess(speculation, call.function, slots)) continue;
      speculation.commit();
      const auto code = call.function.host_code(call.placement, true, slots.data());
      Rcpp::List described = describe(call.function.program, code->plan);
      described["device"] = (call.gpu != nullptr ? *call.gpu : cpu::device()).info().id;
      return described;
    }
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::String function_stage(SEXP compiled, std::string stage) {
  using namespace gk;
  return with_conditions([&] {
    const auto function = std::dynamic_pointer_cast<WholeFunction>(last_launched(compiled));
    if (!function || !function->latest())
      throw ArgumentError("The function has no code yet. Call it once, or `explain()` it.");
    return utf8(stage_text(*function, *function->latest(), stage));
  });
}
