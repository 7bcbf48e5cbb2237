// If-conversion: a small `if` with no effects becomes selects.
//
//   %r = if %c { %a = neg %x; exit %a }    =>    %a = neg %x
//        else { exit %x }                        %r = select %c, %a, %x
#include <algorithm>

#include "analysis/def_use.h"
#include "ir/builder.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

bool is_cheap(const Region& arm, const Node& branch) {
  constexpr std::size_t kMaxNodes = 8;
  return arm.size() <= kMaxNodes && ends_in_exit(arm, branch) &&
         std::all_of(arm.begin(), std::prev(arm.end()),
                     [](const Node& node) { return info(node.op).effect == Effect::None; });
}

bool flatten_region(Function& function, Region& region) {
  bool has_changed = false;
  for (auto node = region.begin(); node != region.end();) {
    for (Region& inner : node->regions)
      has_changed = flatten_region(function, inner) || has_changed;
    if (node->op != Op::If || !is_cheap(node->regions[0], *node) ||
        !is_cheap(node->regions[1], *node)) {
      ++node;
      continue;
    }
    for (Region& arm : node->regions) region.splice(node, arm, arm.begin(), std::prev(arm.end()));
    Builder builder(function, region, node);
    for (std::size_t k = 0; k < node->results.size(); ++k) {
      const Values operands = {node->operands[0], node->regions[0].back().operands[k],
                               node->regions[1].back().operands[k]};
      builder.insert(Op::Select, operands).results = {node->results[k]};
    }
    node = region.erase(node);
    has_changed = true;
  }
  return has_changed;
}

}  // namespace

bool flatten_branches(Function& function) {
  return flatten_region(function, function.body.regions[0]);
}

}  // namespace gk::passes
