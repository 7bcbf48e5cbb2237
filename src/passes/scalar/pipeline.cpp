#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

enum class When : std::uint8_t { Always, LanesOffered, LanesNotOffered, InLanes, InWarps };

bool is_due(When when, Threads threads, const ir::Function& function) {
  if (when == When::InLanes) return function.in_lanes;
  if (when == When::InWarps) return threads == Threads::InWarps;
  return when == When::Always || (when == When::LanesOffered) == (threads == Threads::InLanes);
}

struct Pass {
  const char* name;
  void (*run)(ir::Function&);
  When when = When::Always;
};

const std::vector<Pass> kPipeline = {
    {"simplify", simplify},  // First, so that a fact about one value serves all its twins.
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
    {"choose_width", choose_width, When::InLanes},
    {"version_loops", version_loops, When::LanesOffered},
    {"version_loops_deferring", version_loops_deferring, When::LanesNotOffered},
    {"simplify", simplify},
    {"fold_ranges", fold_ranges},  // Most of the new tests for overflow go.
    {"flatten_block", flatten_block, When::InLanes},
    {"simplify", simplify},
    {"remove_dead_code", remove_dead_code},
    {"expand_additions", expand_additions, When::InWarps},
    {"guard_barriers", guard_barriers},  // When all that is left to do is plain to see.
    {"analyse_uniformity", analyse_uniformity,
     When::InLanes},  // Last: a rewrite would leave its marks stale.
};

}  // namespace

void optimise(ir::Function& function, Threads threads) {
  ir::verify(function, "the front end");
  function.in_lanes = threads == Threads::InLanes;
  for (const Pass& pass : kPipeline) {
    if (!is_due(pass.when, threads, function)) continue;
    pass.run(function);
    ir::verify(function, pass.name);
  }
}

}  // namespace gk::passes
