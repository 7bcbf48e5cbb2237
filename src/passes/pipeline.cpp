#include "passes/passes.h"

namespace gk::passes {
namespace {

// A CPU runs threads in lanes, unless choose_width() finds otherwise.
enum class When : std::uint8_t { Always, OnCpu, OnGpu, InLanes };

struct Pass {
  const char* name;
  void (*run)(ir::Function&);
  When when = When::Always;
};

const std::vector<Pass> kPipeline = {
    {"simplify", simplify},  // First, so that a fact about one value serves all its twins.
    {"remove_dead_code", remove_dead_code},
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
    {"choose_width", choose_width, When::InLanes},
    {"version_loops", version_loops, When::OnCpu},
    {"version_loops_for_gpu", version_loops_for_gpu, When::OnGpu},
    {"simplify", simplify},
    {"fold_ranges", fold_ranges},  // Most of the new tests for overflow go.
    {"flatten_block", flatten_block, When::InLanes},
    {"simplify", simplify},
    {"remove_dead_code", remove_dead_code},
    {"guard_barriers", guard_barriers},           // When all that is left to do is plain to see.
    {"mark_shapes", mark_shapes, When::InLanes},  // Last: a rewrite would leave its marks stale.
};

}  // namespace

void optimise(ir::Function& function, Threads threads) {
  ir::verify(function, "the front end");
  function.in_lanes = threads == Threads::InLanes;
  for (const Pass& pass : kPipeline) {
    const When device = threads == Threads::InLanes ? When::OnCpu : When::OnGpu;
    const bool is_due = pass.when == When::InLanes ? function.in_lanes : pass.when == device;
    if (pass.when != When::Always && !is_due) continue;
    pass.run(function);
    ir::verify(function, pass.name);
  }
}

}  // namespace gk::passes
