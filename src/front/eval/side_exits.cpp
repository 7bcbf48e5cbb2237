#include <algorithm>

#include "front/eval/lowering.h"
#include "ir/rewrite.h"
#include "ir/taint.h"

namespace gk::front {

SEXP pending_argument(Effects effects) {
  static const std::array markers = {Rf_install("*pending*"), Rf_install("*pending effect*")};
  return markers.at(effects == Effects::Any ? 1 : 0);
}

bool SideExits::bind_if_pending(const AccessPath& source, SEXP symbol, ArgumentPosition position) {
  SEXP given = cx.inputs.peek(source);
  const Effects effects =
      given == pending_argument(Effects::Any) ? Effects::Any : Effects::Ordinary;
  if (given != pending_argument(effects)) return false;
  cx.inputs.guard(source, given);
  SEXP expression = r::symbol("*pending " + r::text(symbol) + '*');
  pending_[expression] = {symbol, position, effects};
  cx.scopes.bind(*cx.frame, symbol, {expression, nullptr, cx.errors.location});
  return true;
}

bool SideExits::holds_back_assignments() const {
  return program.may_fall_back && !cx.inferred.forbids_side_exits &&
         !cx.inferred.assigned_outside.empty();
}

// An ordinary argument is wanted also where only a loop of no iterations, an error or some output
// could come first. Finding out would take code of its own, for no difference that matters.
bool SideExits::is_certain(Effects effects) const {
  const auto is_in_doubt = [&](const Join& join) {
    if (join.node->op == ir::Op::Loop) return effects == Effects::Any;
    return join.node->op == ir::Op::If || !join.arrivals.empty();
  };
  const auto is_observable = [&](const ir::Node& node) {
    return node.op == ir::Op::Print || (node.site != 0 && program.sites[node.site - 1].is_final);
  };
  const std::deque<Join>& joins = cx.flow.open_joins();
  if (!program.results.empty() || cx.r_draws.count() != 0 ||
      (effects == Effects::Any && holds_back_assignments()) ||
      std::any_of(joins.begin(), joins.end(), is_in_doubt))
    return false;
  return effects == Effects::Ordinary ||
         (cx.random.streams().empty() && !ir::contains(f.body, is_observable));
}

void SideExits::leave_if_pending(SEXP expression) {
  const auto found = pending_.find(expression);
  if (found == pending_.end()) return;
  const Pending& pending = found->second;
  // Hoisting may have moved a conditional use to where it looks certain.
  std::set<SEXP>& conditional = cx.inferred.conditional_arguments;
  if (conditional.count(expression) == 0 && is_certain(pending.effects))
    throw ArgumentWanted{pending.position};
  conditional.insert(expression);
  const int site = cx.errors.site({quoted(r::text(pending.symbol)) + " has yet to be evaluated."});
  program.sites.back().is_final = true;
  program.pending_arguments[site] = pending.position;
  if (pending.effects == Effects::Any) unknown_arguments_.insert(site);
  b.fail(site, {});
  throw Unreachable{};
}

Value SideExits::branch(ir::Value condition, const Code& yes, const Code& no) {
  if (f.is_constant(condition) || cx.frame->in_prelude || !cx.flow.is_in_user_loop() ||
      refuses_arms_ || cx.inferred.forbids_side_exits || !program.may_fall_back)
    return cx.flow.branch(condition, yes, no);
  bool has_left = false;
  const auto or_leave = [&](const Code& arm) {
    const Checkpoint start = cx.flow.checkpoint();
    try {
      return arm();
    } catch (const UserError& refusal) {
      if (std::exchange(has_left, true) || cx.has_met_limit) throw;
      cx.flow.go_back(start);
      leave_for(refusal, true);
    }
  };
  return cx.flow.branch(condition, [&] { return or_leave(yes); }, [&] { return or_leave(no); });
}

void SideExits::leave_for(const UserError& refusal, bool may_run_in_r) {
  cx.names.met_unknown_function = false;
  const Scoped there(cx.errors.location, refusal.place);
  const int site = cx.errors.site({refusal.what()}, refusal.hint);
  if (may_run_in_r && program.may_fall_back) exits_.insert(site);
  b.fail(site, {});
  throw Unreachable{};
}

bool SideExits::leaves_to_signal(ir::Value when) {
  if (!cx.environments.stops_at_warnings() || cx.inferred.forbids_side_exits) return false;
  const int site =
      cx.errors.site({"It signals a condition, whose handler may read its variables."});
  exits_.insert(site);
  b.check(b.not_(when), site);
  return true;
}

// R would draw other numbers than compiled code did. To run again just when the draws lead to an
// exit would make such draws rarer than they should be.
void SideExits::finish() {
  if (holds_back_assignments()) {
    for (const int site : unknown_arguments_) {
      program.pending_arguments.erase(site);
      program.sites[site - 1].is_final = false;
      exits_.insert(site);
    }
  }
  program.has_side_exits = !exits_.empty() || !program.pending_arguments.empty();
  program.outputs_outlast_errors = cx.environments.outputs_outlast_errors();
  if (!program.seed || !cx.is_whole_function()) return;
  program.random_sites = ir::find_tainted_sites(f, program.seed);
  const auto is_random = [&](int site) { return program.random_sites.count(site) != 0; };
  if (std::any_of(exits_.begin(), exits_.end(), is_random)) {
    cx.inferred.forbids_side_exits = true;
    throw Restart{};
  }
  if (!program.may_fall_back || !program.outputs_outlast_errors) return;
  ir::walk(f.body, [&](const ir::Node& node) {
    if (node.op != ir::Op::Fail || !is_random(node.site) ||
        !program.sites[node.site - 1].is_final || program.pending_arguments.count(node.site) != 0)
      return;
    throw UserError(program.sites[node.site - 1].place,
                    "The random draws decide whether this error is raised, and variables that the "
                    "code assigns can be read after it.",
                    "Use `random = \"R\"`.");
  });
}

}  // namespace gk::front
