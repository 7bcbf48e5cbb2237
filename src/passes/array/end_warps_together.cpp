// Makes a thread that fails end its whole warp. A thread that has ended gives a shuffle any number,
// and leaves its share of an array unwritten. The others would use those as offsets and counts,
// which nothing checks.
//
//   check %ok                 check %ok
//   shuffle %v, %lane   =>    if (ballot true lacks a lane) exit the kernel
//                             shuffle %v, %lane
#include "ir/pass_manager.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

bool can_fail(const Node& code) {
  return contains(code,
                  [](const Node& node) { return node.op == Op::Check || node.op == Op::Fail; });
}

// A thread also ends where it learns of another's failure, which its warp may not do all at once.
bool can_end(const Function& f, const Node& code) {
  const auto leaves_kernel = [&](const Node& node) {
    return node.op == Op::Exit && node.label == f.body.label;
  };
  return can_fail(code) || contains(code, leaves_kernel);
}

bool needs_whole_warp(const Node& node) {
  return node.op == Op::Shuffle ||
         (node.op == Op::Fence && node.get<FenceOrder>().scope == Scope::Warp);
}

void require_full_warp(Function& f, Region& region) {
  constexpr std::int64_t kEveryLane = (std::int64_t{1} << kWarpSize) - 1;
  bool are_all_here = false;
  for (auto node = region.begin(); node != region.end(); ++node) {
    if (!are_all_here && needs_whole_warp(*node)) {
      Builder b(f, region, node);
      const Value present = b.insert(Op::Ballot, {f.boolean(true)}, Type::Int64).result();
      when(b, b.less(present, i64(b, kEveryLane)), [&] { b.exit(f.body.label); });
      are_all_here = true;
    }
    are_all_here = are_all_here && !can_end(f, *node);
    for (Region& inner : node->regions) require_full_warp(f, inner);
  }
}

}  // namespace

void end_warps_together(Function& kernel) {
  if (can_fail(kernel.body)) require_full_warp(kernel, kernel.body.regions[0]);
  finish_pass(kernel, Phase::Scalar, "end_warps_together");
}

}  // namespace gk::array_passes
