// The array pipeline: fusion while arrays are values, then memory, and then either tasks and the
// host code that launches them, or loops within each thread of a kernel.
#include "ir/pass_manager.h"
#include "passes/array/host_calls.h"
#include "passes/array/passes.h"
#include "passes/scalar/passes.h"

namespace gk::array_passes {
namespace {

using ArrayPass = Pass<Job>;
using ArrayPipeline = Pipeline<Job>;

// Each fusion can open the way to another, but few are left after this many runs.
constexpr int kMaxFusions = 6;

bool may_reorder(const Job& job) { return job.options.reorders; }
bool may_use_gpu(const Job& job) { return job.options.placement != Placement::Cpu; }
bool may_use_cpu(const Job& job) { return job.options.placement != Placement::Gpu; }
bool uses_only_cpu(const Job& job) { return job.options.placement == Placement::Cpu; }
bool uses_only_gpu(const Job& job) { return job.options.placement == Placement::Gpu; }

const ArrayPipeline kCleanUp = {
    {"simplify", passes::simplify},
    {"remove_trivial_phis", remove_trivial_phis},
    {"raise_speculations", raise_speculations},
    {"relate_offsets", relate_offsets},
    {"simplify", passes::simplify},
    {"remove_dead_code", passes::remove_dead_code},
};

// Subscripts become integers and most checks go, so that the cost of a map can be judged.
const ArrayPipeline kNarrow = {
    {"fold_ranges", passes::fold_ranges},
    {"simplify", passes::simplify},
    {"narrow_reals", passes::narrow_reals},
    ArrayPass::group(kCleanUp),
    {"fold_ranges", passes::fold_ranges},
    {"simplify", passes::simplify},
    {"flatten_branches", passes::flatten_branches},
    {"hoist_arithmetic", hoist_arithmetic},
    ArrayPass::group(kCleanUp),
};

const ArrayPipeline kFuse = {
    ArrayPass{"inline_maps", inline_maps}.then(kCleanUp),
    ArrayPass{"merge_loops", merge_loops}.then(kCleanUp),
};

// What uses a precomputation can leave a loop only after it.
const ArrayPipeline kHoistAgain = {
    ArrayPass::group(kCleanUp),
    ArrayPass{"hoist_operations", hoist_operations}.when(may_reorder),
};

const ArrayPipeline kOptimiseArrays = {
    ArrayPass{"drop_gpu_methods", drop_gpu_methods}.when(uses_only_cpu),
    ArrayPass::group(kCleanUp),
    {"unroll_reductions", unroll_reductions},
    ArrayPass::group(kCleanUp),
    ArrayPass{"hoist_operations", hoist_operations}.when(
        may_reorder),  // Before ranges remove checks.
    ArrayPass{"hoist_precomputations", hoist_precomputations}.then(kHoistAgain),
    ArrayPass::group(kNarrow),
    ArrayPass{"find_delayed_checks", find_delayed_checks}.when(may_reorder),
    ArrayPass::group(kFuse, kMaxFusions),
    ArrayPass::group(kNarrow),
    {"collapse_spaces", collapse_spaces},
    ArrayPass::group(kCleanUp),
    ArrayPass::group(kFuse),
};

const ArrayPipeline kToMemory = {
    ArrayPass::group(kOptimiseArrays),
    ArrayPass{"select_reads", select_reads}.then(kCleanUp),
    ArrayPass{"assign_memory", assign_memory}.entering(Phase::Memory),
    {"remove_dead_code", passes::remove_dead_code},
    {"remove_trivial_phis", remove_trivial_phis},
    {"simplify", passes::simplify},
    {"remove_dead_code", passes::remove_dead_code},
};

const ArrayPipeline kWholeFunction = {
    ArrayPass::group(kToMemory),
    {"parallelise_loops", parallelise_loops},
    ArrayPass{"fuse_nests", fuse_nests}.when(may_reorder),
    ArrayPass{"stop_searches", stop_searches}.when(may_use_cpu),
    {"expand_histograms", expand_histograms},
    ArrayPass{"keep_gpu_methods", keep_gpu_methods}.when(uses_only_gpu),
    {"hoist_arithmetic", hoist_arithmetic},
    ArrayPass{"keep_scalars_on_device", keep_scalars_on_device}.when(uses_only_gpu),
    ArrayPass{"inline_short_sorts", inline_short_sorts}.when(uses_only_cpu),
    ArrayPass{"unroll_short_loops", unroll_short_loops}.when(uses_only_cpu),
    {"split_host_code", split_host_code},
    ArrayPass{"allocate_on_stack", allocate_on_stack}.when(uses_only_cpu),
    ArrayPass{"insert_transfers", insert_transfers}.when(may_use_gpu),
    // After every pass that changes a task.
    ArrayPass{"make_gpu_versions", make_gpu_versions}.when(may_use_gpu),
    {"lower_host_calls", [](Job& job) { lower_host_calls(job.plan, job.options); }},
    ArrayPass{"expand_offsets", expand_offsets}.entering(Phase::Scalar),
    {"the scalar pipeline",
     [](Function& host) { passes::optimise(host, passes::Threads::Scalar); }},
    // Last, when the warnings that cannot happen have been removed.
    {"call_warnings", [](Job& job) { call_warnings(job.plan, job.options); }},
};

const ArrayPipeline kInThread = {
    ArrayPass::group(kToMemory),
    {"expand_histograms", expand_histograms},
    {"assign_local_arrays", assign_local_arrays},
    {"lower_parallel_fors", lower_parallel_fors},
    ArrayPass{"expand_offsets", expand_offsets}.entering(Phase::Worklist),
};

void run_pipeline(const ArrayPipeline& pipeline, Function& function, const Options& options,
                  Plan& plan) {
  Job job{options, plan};
  PassManager(function, Phase::Arrays, "the front end").run(pipeline, job);
}

Plan run_pipeline(const ArrayPipeline& pipeline, Function& function, bool reorders) {
  Options options;
  options.reorders = reorders;
  Plan plan;
  run_pipeline(pipeline, function, options, plan);
  return plan;
}

}  // namespace

std::set<int> fuse(Function& function, bool reorders) {
  return run_pipeline(kOptimiseArrays, function, reorders).reordered_checks;
}

Plan make_plan(Function function, const Options& options) {
  Plan plan;
  plan.host = std::move(function);
  plan.host.block_size = {1, 1, 1};
  for (const char* name : {".run", ".slots"}) {
    Parameter& parameter = plan.host.parameters.emplace_back();
    parameter.name = name;
    parameter.value = plan.host.add_value(Type::Pointer);
    parameter.is_written = true;
  }
  run_pipeline(kWholeFunction, plan.host, options, plan);
  return plan;
}

void lower_in_thread(Function& kernel) { run_pipeline(kInThread, kernel, false); }

}  // namespace gk::array_passes
