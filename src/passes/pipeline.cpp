#include "passes/passes.h"

namespace gk::passes {
namespace {

struct Pass {
  const char* name;
  void (*run)(ir::Function&);
  std::optional<Threads> only_for = std::nullopt;
};

const std::vector<Pass> kPipeline = {
    {"simplify", simplify},  // First, so that a fact about one value serves all its twins.
    {"remove_dead_code", remove_dead_code},
    {"size_scratch", size_scratch},
    {"fold_ranges", fold_ranges},
    {"simplify", simplify},
    {"narrow_reals", narrow_reals},
    {"simplify", simplify},
    {"flatten_branches", flatten_branches},  // After ranges, which learn from branches.
    {"remove_dead_code", remove_dead_code},
    {"hoist_invariants", hoist_invariants},
    {"choose_width", choose_width, Threads::InLanes},
    // A group of lanes shares one scalar check, which is not worth compiling a loop twice for.
    {"version_loops", version_loops, Threads::Scalar},
    {"fold_ranges", fold_ranges, Threads::Scalar},  // Most of the new tests for overflow go.
    {"flatten_block", flatten_block, Threads::InLanes},
    {"simplify", simplify},
    {"remove_dead_code", remove_dead_code},
    {"guard_barriers", guard_barriers},              // When all that is left to do is plain to see.
    {"mark_shapes", mark_shapes, Threads::InLanes},  // Last: a rewrite would leave its marks stale.
};

}  // namespace

void optimise(ir::Function& function, Threads threads) {
  ir::verify(function, "the front end");
  function.in_lanes = threads == Threads::InLanes;
  for (const Pass& pass : kPipeline) {
    if (pass.only_for && (pass.only_for == Threads::InLanes) != function.in_lanes) continue;
    pass.run(function);
    ir::verify(function, pass.name);
  }
}

}  // namespace gk::passes
