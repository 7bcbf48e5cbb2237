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

void flatten_region(Function& function, Region& region) {
  for (auto node = region.begin(); node != region.end();) {
    for (Region& inner : node->regions) flatten_region(function, inner);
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
  }
}

}  // namespace

void flatten_branches(Function& function) { flatten_region(function, function.body.regions[0]); }

}  // namespace gk::passes
