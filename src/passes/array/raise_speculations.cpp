// Guard hoisting. A speculation that two lengths are equal is tested as early as it can be, so that
// the loops before it have one index space too, and can fuse.
//
//   parallel_for %i < %m { ... }           check (eq %m, %n) [speculation]
//   check (eq %m, %n) [speculation]   =>   parallel_for %i < %m { ... }
#include <algorithm>

#include "analysis/def_use.h"
#include "analysis/effects.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

bool defines(const Node& node, const Values& values) {
  return std::find_first_of(node.results.begin(), node.results.end(), values.begin(),
                            values.end()) != node.results.end();
}

}  // namespace

bool raise_speculations(Function& f) {
  constexpr int kReach = 4000;
  std::optional<passes::DefUse> def_use;
  std::vector<std::tuple<Region*, Region::iterator, Value, Values>> checks;
  for_each_node(f.body, [&](Region& region, Region::iterator node) {
    if (node->op != Op::Check || node->role != Role::Speculation) return;
    if (!def_use) def_use.emplace(f);
    const Node* test = def_use->definition(node->operands[0], Op::Equal);
    if (test != nullptr && f.type(test->operands[0]) == Type::Int64)
      checks.emplace_back(&region, node, test->result(), test->operands);
  });
  bool has_changed = false;
  for (const auto& [region, check, test, lengths] : checks) {
    auto place = check;
    for (int steps = 0; steps < kReach && place != region->begin(); ++steps, --place) {
      const Node& before = *std::prev(place);
      if (defines(before, lengths) || (before.op == Op::If && passes::effects_of(before).escapes))
        break;
    }
    // There is nothing to gain by passing only its own test.
    if (place == check || (std::next(place) == check && defines(*place, {test}))) continue;
    check->operands = {Builder(f, *region, place).apply(Op::Equal, lengths)};
    region->splice(place, *region, check);
    has_changed = true;
  }
  return has_changed;
}

}  // namespace gk::array_passes
