// A thread that has ended gives a shuffle any number, and leaves its share of an array unwritten.
// The others would take those for offsets and counts, which nothing checks.
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

bool can_fail(const Node& code) {
  return contains(code,
                  [](const Node& node) { return node.op == Op::Check || node.op == Op::Fail; });
}

void call_the_roll(Function& f, Region& region) {
  constexpr std::int64_t kEveryLane = (std::int64_t{1} << kWarpSize) - 1;
  bool are_all_here = false;
  for (auto node = region.begin(); node != region.end(); ++node) {
    if (!are_all_here && (node->op == Op::Shuffle || node->op == Op::Fence)) {
      Builder b(f, region, node);
      const Value present = b.insert(Op::Ballot, {f.boolean(true)}, Type::Int64).result();
      when(b, b.less(present, i64(b, kEveryLane)), [&] { b.exit(f.body.label); });
      are_all_here = true;
    }
    are_all_here = are_all_here && !can_fail(*node);
    for (Region& inner : node->regions) call_the_roll(f, inner);
  }
}

}  // namespace

void end_warps_together(Function& kernel) {
  if (can_fail(kernel.body)) call_the_roll(kernel, kernel.body.regions[0]);
  verify(kernel, "end_warps_together");
}

}  // namespace gk::array_passes
