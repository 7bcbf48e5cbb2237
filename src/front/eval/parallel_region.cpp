// Code whose runs must not affect each other through variables: a kernel, or the body of `forAll`.
#include "front/eval/lowering.h"

namespace gk::front {
namespace {

// The frames whose variables the current code can assign.
std::set<Frame*> frames_in_reach(Frame* innermost) {
  std::set<Frame*> frames;
  for (Frame* active = innermost; active != nullptr; active = active->caller) {
    for (Frame* scope = active; scope != nullptr; scope = scope->callee.frame) frames.insert(scope);
  }
  return frames;
}

std::vector<std::size_t> arrival_counts(const std::deque<Join>& joins) {
  std::vector<std::size_t> counts;
  counts.reserve(joins.size());
  for (const Join& join : joins) counts.push_back(join.arrivals.size());
  return counts;
}

bool has_value(const BindingPtr& binding) {
  if (!binding) return false;
  if (binding->value) return binding->value->as<Opaque>() == nullptr;
  return binding->promise && binding->promise->expression != nullptr;
}

}  // namespace

ir::Node* ControlFlow::parallel_region(ir::Op op, const ir::Values& operands, Join*& handle,
                                       const Code& body, bool may_decline) {
  std::map<Frame*, std::set<SEXP>> earlier;
  for (Frame* owner : frames_in_reach(cx.frame)) earlier[owner].swap(owner->assigned);
  const std::vector<std::size_t> arrivals = arrival_counts(joins_);

  Join& opened = open(op, operands);
  {
    const Scoped leavable(handle, &opened);
    fill(opened, 0, body);
  }
  const Join join = std::move(opened);
  joins_.pop_back();
  b.move_to_end(*join.region);
  cx.scopes.set_state(join.entry);

  const bool escapes = arrival_counts(joins_) != arrivals;
  for (std::size_t k = 0; k < arrivals.size(); ++k) joins_[k].arrivals.resize(arrivals[k]);
  bool has_draws = false;
  for (const Join::Arrival& arrival : join.arrivals) {
    has_draws = has_draws || cx.random.draw_count(arrival.state) != cx.random.draw_count();
    ir::Builder(f, *arrival.region).exit(join.node->label);
  }
  bool shares = false;
  for (auto& [owner, names] : earlier) {
    for (SEXP name : owner->assigned) {
      const bool is_shared = has_value(cx.scopes.binding(*owner, name));
      shares = shares || is_shared;
      is_shared
          ? cx.scopes.set(*owner, name,
                          Opaque{"assigned in a `forAll`, whose iterations share nothing but what "
                                 "they add with `atomicAdd()` or `reduceAndReturn()`"})
          : cx.scopes.bind(*owner, name, {nullptr, owner, cx.errors.location});
    }
    owner->assigned.merge(names);
  }

  if (may_decline && (escapes || shares || (has_draws && op == ir::Op::ForAll))) {
    cx.scopes.set_state(join.entry);
    b.region().pop_back();
    return nullptr;
  }
  if (escapes) {
    cx.errors.refuse("The iterations of an outer `forAll` run at once, so none can leave the loop.",
                     "End an iteration with `next`, or tell the host through `reduceAndReturn()`.");
  }
  if (!shares) return join.node;
  // Once more, now that reading what another iteration may have assigned is refused.
  b.region().pop_back();
  const State poisoned = cx.scopes.state();
  ir::Node* node = parallel_region(op, operands, handle, body, false);
  cx.scopes.set_state(poisoned);
  return node;
}

bool ControlFlow::jumps_out(const Code& code) {
  const std::vector<std::size_t> before = arrival_counts(joins_);
  try {
    code();
  } catch (const Unreachable&) {
    if (arrival_counts(joins_) == before) throw;
  }
  return arrival_counts(joins_) != before;
}

}  // namespace gk::front
