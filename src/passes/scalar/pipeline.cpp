// The scalar pipeline, through which all code goes last.
#include "ir/pass_manager.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

struct ScalarJob {
  const ir::Function& function;
  Threads threads;
};

using ScalarPass = ir::Pass<ScalarJob>;

bool runs_in_lanes(const ScalarJob& job) { return job.function.in_lanes; }
bool runs_alone(const ScalarJob& job) { return job.threads == Threads::Scalar; }
bool runs_in_warps(const ScalarJob& job) { return job.threads == Threads::InWarps; }

void version_loops_for(ir::Function& function, const ScalarJob& job) {
  version_loops(function, job.threads);
}

bool guard_barriers_for(ir::Function& function, const ScalarJob& job) {
  return guard_barriers(function, job.threads);
}

const ir::Pipeline<ScalarJob> kScalarPipeline = {
    {"simplify", simplify},  // First, so that a fact about one value serves all that equal it.
    {"remove_dead_code", remove_dead_code},
    {"fence_acquires", fence_acquires},  // While only the user's code reads old values.
    {"size_scratch", size_scratch},
    {"raise_checks", raise_checks},
    {"fold_ranges", fold_ranges},
    {"simplify", simplify},
    {"narrow_reals", narrow_reals},
    {"simplify", simplify},
    {"flatten_branches", flatten_branches},  // After ranges, which learn from branches.
    {"remove_dead_code", remove_dead_code},
    {"sink_checks", sink_checks},
    {"hoist_invariants", hoist_invariants},
    ScalarPass{"choose_width", choose_width}.when(runs_in_lanes),
    {"version_loops", version_loops_for},
    {"simplify", simplify},
    {"fold_ranges", fold_ranges},  // Removes most of the overflow tests that versioning adds.
    ScalarPass{"flatten_block", flatten_block}.when(runs_in_lanes),
    {"simplify", simplify},
    ScalarPass{"step_addresses", step_addresses}.when(runs_in_warps),
    ScalarPass{"remove_dead_code", remove_dead_code}.when(runs_in_warps),
    // After `step_addresses`, so that the copies share their pointers.
    ScalarPass{"unroll_loops", unroll_loops}.when(runs_in_warps),
    ScalarPass{"simplify", simplify}.when(runs_in_warps),
    // After the last `simplify`, which would undo its conversions.
    ScalarPass{"narrow_integers", narrow_integers}.when(runs_in_warps),
    {"remove_dead_code", remove_dead_code},
    ScalarPass{"expand_atomics", expand_atomics}.when(runs_in_warps),
    ScalarPass{"branch_on_nan", branch_on_nan}.when(runs_alone),
    // After dead code, which would hide that a thread is done.
    {"guard_barriers", guard_barriers_for},
    // Last: a later rewrite would leave its marks stale.
    ScalarPass{"analyse_uniformity", analyse_uniformity}.when(runs_in_lanes),
};

}  // namespace

void optimise(ir::Function& function, Threads threads) {
  function.in_lanes = threads == Threads::InLanes;
  ScalarJob job{function, threads};
  ir::PassManager(function, ir::Phase::Scalar, "lowering").run(kScalarPipeline, job);
}

}  // namespace gk::passes
