// Makes a divergent barrier or warp operation an error, not a hang.
//
//   if %varying { barrier }    =>    if %varying { check (barrier false) == 0; barrier }
//                                    barrier true
//
// Threads that skip the barrier come to a guard: one more barrier, at which they raise a flag. Each
// barrier in the divergent code first looks for that flag. Threads that have ended are not waited
// for, so those with nothing left to do are made to end at once.
//
// On a GPU a ballot comes before each such barrier, and finds a warp that has split. The barrier
// cannot: on an H100 its count may be wrong if a warp's threads come to it from different places.
#include <algorithm>

#include "analysis/def_use.h"
#include "analysis/uniformity.h"
#include "ir/builder.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

struct Meetings {
  bool of_block = false;
  bool of_warp = false;

  bool any() const { return of_block || of_warp; }
};

Meetings meetings_in(const Region& region, Meetings found = {}) {
  for (const Node& outer : region) {
    walk(outer, [&](const Node& node) {
      if (node.role == Role::Converged) return;
      found.of_block = found.of_block || node.op == Op::Barrier;
      found.of_warp = found.of_warp || node.op == Op::Ballot;
    });
  }
  return found;
}

// Sends each exit that leads only to the thread's end straight there.
void end_threads_early(Region& region, int body, std::vector<bool>& leads_to_end) {
  for (auto node = region.begin(); node != region.end(); ++node) {
    if (node->op == Op::Exit && leads_to_end[node->label]) {
      node->label = body;
      node->operands.clear();
    }
    if (!is_construct(node->op)) continue;
    const auto following = std::next(node);
    leads_to_end[node->label] =
        following != region.end() && following->op == Op::Exit && leads_to_end[following->label];
    for (Region& inner : node->regions) end_threads_early(inner, body, leads_to_end);
    if (leads_to_end[node->label]) region.erase(following, region.end());
  }
}

class Guard {
 public:
  Guard(Function& function, std::vector<bool> divergent, Threads threads)
      : f_(function), def_use_(function), divergent_(std::move(divergent)), threads_(threads) {}

  // `flags` are those that a guard further out raises.
  void guard_region(Region& region, Meetings flags) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      Builder before(f_, region, node);
      if (flags.of_warp && (node->op == Op::Ballot || node->op == Op::Barrier))
        expect_none(before, Op::Ballot, node->site);
      if (flags.of_block && node->op == Op::Barrier) expect_none(before, Op::Barrier, node->site);
      if (!is_construct(node->op)) continue;
      if (node->op == Op::If) order_arms(before, *node);
      Meetings inside;
      if (!flags.any() && divergent_[node->label] && !def_use_.exits(*node).empty()) {
        for (const Region& inner : node->regions) inside = meetings_in(inner, inside);
        inside.of_warp = inside.of_warp || (inside.of_block && threads_ == Threads::InWarps);
      }
      for (Region& inner : node->regions) guard_region(inner, flags.any() ? flags : inside);
      const auto following = std::next(node);
      Builder after(f_, region, following);
      if (inside.of_warp) meet(after, Op::Ballot, true);
      if (inside.of_block) meet(after, Op::Barrier, true);
      node = std::prev(following);
    }
  }

 private:
  Value meet(Builder& builder, Op op, bool flag) {
    return builder.insert(op, {f_.boolean(flag)}, op == Op::Ballot ? Type::Int64 : Type::Int32)
        .result();
  }

  void expect_none(Builder& builder, Op op, int site) {
    const Value raised = meet(builder, op, false);
    builder.check(builder.equal(raised, builder.like(raised, 0)), site);
  }

  // Lanes take the arms in turn. Those that are to end must do so before the others wait for them.
  static void order_arms(Builder& builder, Node& branch) {
    if (!meetings_in(branch.regions[0]).any() || meetings_in(branch.regions[1]).any()) return;
    branch.operands[0] = builder.not_(branch.operands[0]);
    branch.regions[0].swap(branch.regions[1]);
  }

  Function& f_;
  const DefUse def_use_;
  const std::vector<bool> divergent_;
  const Threads threads_;
};

}  // namespace

bool guard_barriers(Function& function, Threads threads) {
  Region& body = function.body.regions[0];
  if (!meetings_in(body).any()) return false;
  if (function.body.results.empty()) {
    std::vector<bool> leads_to_end(function.label_count());
    leads_to_end[function.body.label] = true;
    end_threads_early(body, function.body.label, leads_to_end);
  }
  Guard(function, find_uniformity(function, Among::Block).divergent, threads)
      .guard_region(body, {});
  return true;
}

}  // namespace gk::passes
