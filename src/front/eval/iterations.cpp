#include <algorithm>

#include "front/eval/lowering.h"
#include "ir/rewrite.h"

namespace gk::front {
namespace {

// Whether an argument was yet to be evaluated, on some path at least.
bool is_lazy(const ir::Function& function, const BindingPtr& binding) {
  return binding && binding->promise && !function.equals(binding->is_set, 1);
}

// Whether the user's code decides when the argument is forced, as it does for the `...` of
// `sapply()`.
bool is_for_user(const Variable& variable) {
  return !variable.owner->in_prelude || r::text(variable.symbol).rfind("..", 0) == 0;
}

}  // namespace

// R evaluates an argument once, in the first iteration that uses it. Before the loop is as good,
// unless the loop changes what it reads, or it fails where no iteration would have used it. The
// code speculates that the user's arguments do not fail.
std::vector<Variable> Iterations::hoistable_arguments(const Checkpoint& point) {
  const State& before = point.variables.state;
  std::vector<Variable> early;
  for (const Variable& variable : cx.scopes.forced_since(point.variables)) {
    const BindingPtr argument = before[variable.slot()];
    if (!is_lazy(f, argument)) continue;
    SEXP code = argument->promise->expression;
    if (is_for_user(variable) && cx.inferred.arguments_with_effects.count(code) != 0) continue;
    if (variable.owner->in_prelude || !cx.speculation.is_abandoned(cannot_fail(code)))
      early.push_back(variable);
  }
  return changes_inputs_of(early, before, point) ? std::vector<Variable>{} : early;
}

bool Iterations::changes_inputs_of(const std::vector<Variable>& arguments, const State& before,
                                   const Checkpoint& point) const {
  std::set<SEXP> changed;
  for (const Variable& variable : cx.scopes.assigned_since(point.variables)) {
    if (point.variables.state[variable.slot()]) changed.insert(variable.symbol);
  }
  return std::any_of(arguments.begin(), arguments.end(), [&](const Variable& variable) {
    const BindingPtr argument = before[variable.slot()];
    return is_lazy(f, argument) && r::mentions(argument->promise->expression, changed);
  });
}

void Iterations::force_now(const std::vector<Variable>& arguments) {
  for (const Variable& variable : arguments) {
    const BindingPtr argument = cx.scopes.state()[variable.slot()];
    if (!is_lazy(f, argument)) continue;
    const bool speculates = cx.is_whole_function() && !variable.owner->in_prelude;
    const std::size_t known_sites = program.sites.size();
    // Also when the argument never ends.
    const std::shared_ptr<void> done(nullptr, [&](void*) {
      for (std::size_t k = known_sites; speculates && k < program.sites.size(); ++k)
        program.assumptions.try_emplace(static_cast<int>(k) + 1,
                                        cannot_fail(argument->promise->expression));
    });
    const Checkpoint start = cx.flow.checkpoint();
    cx.scopes.read_in(*variable.owner, variable.symbol);
    // R would do this only if some iteration used the argument.
    const std::vector<Variable> assigned = cx.scopes.assigned_since(start.variables);
    const auto outlasts = [&](const Variable& other) {
      return start.variables.state[other.slot()] != nullptr;
    };
    const bool has_effects =
        std::any_of(assigned.begin(), assigned.end(), outlasts) ||
        cx.flow.has_made(start, [](const ir::Node& node) { return node.op == ir::Op::Print; });
    const bool draws = is_for_user(variable) && cx.r_draws.are_made_since(start);
    if (((speculates && has_effects) || draws) &&
        cx.inferred.arguments_with_effects.insert(argument->promise->expression).second)
      throw Restart{};
  }
}

bool Iterations::force_earlier(const Checkpoint& point) {
  const std::vector<Variable> early = hoistable_arguments(point);
  if (early.empty()) return false;
  cx.flow.go_back(point);
  force_now(early);
  return true;
}

bool Iterations::may_call_library() {
  if (cx.is_whole_function() && depth_ > 0) ++avoided_libraries_;
  return cx.is_whole_function() && depth_ == 0;
}

bool Iterations::is_independent(const Checkpoint& point) const {
  const State& before = point.variables.state;
  for (const Variable& variable : cx.scopes.assigned_since(point.variables)) {
    if (before[variable.slot()]) return false;
  }
  for (const Variable& variable : cx.scopes.forced_since(point.variables)) {
    if (is_lazy(f, before[variable.slot()])) return false;
  }
  return !cx.flow.has_jumped(point) && !cx.r_draws.are_made_since(point);
}

bool Iterations::parallel_for(ir::Value rows, ir::Value columns,
                              const std::function<void(ir::ParallelForBuilder&)>& body) {
  for (;;) {
    const Checkpoint start = cx.flow.checkpoint();
    const ir::Value draw = cx.random.count_block();
    const State outside = cx.scopes.state();
    bool ends = true;
    bool draws = false;
    {
      ir::ParallelForBuilder loop(b, rows, columns, cx.errors.site({}));
      const Scoped inside = enter();
      const RandomStreams::Iteration iteration(cx.random, *start.region, draw, loop.offset());
      try {
        body(loop);
        loop.finish();
      } catch (const Unreachable&) {
        ends = false;
      }
      draws = iteration.has_drawn();
    }
    if (force_earlier(start)) continue;
    if (!ends || !is_independent(start)) {
      cx.flow.go_back(start);
      return false;
    }
    // Speculation adds and removes loops, so only those that draw may count as a draw.
    cx.scopes.set_state(draws ? outside : start.variables.state);
    return true;
  }
}

void Iterations::unroll(std::int64_t count, const std::function<void(std::int64_t)>& body) {
  const ir::Value earlier = cx.random.count_draw();
  const ir::Value draw = cx.random.count_draw();
  bool draws = false;
  ir::Region& region = b.region();
  for (std::int64_t k = 0; k < count; ++k) {
    Join* unused = nullptr;
    RandomStreams::Iteration iteration(cx.random, region, draw, b.like(draw, k));
    // The key of the iteration's stream is made just before this block.
    cx.flow.block(unused, [&] {
      body(k);
      return Null{};
    });
    draws = draws || iteration.has_drawn();
    iteration.end();
  }
  if (!draws) cx.random.set_draw_count(earlier);
}

}  // namespace gk::front
