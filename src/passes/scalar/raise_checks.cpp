// Moves each check up past arithmetic, so that range analysis can rely on it there. A check never
// passes another check or a side effect.
//
//   %j = add %i, 1             =>    check (within %i, %n)
//   check (within %i, %n)            %j = add %i, 1             which now cannot overflow
#include <algorithm>

#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

bool feeds(const Node& source, const Node& user) {
  return std::find_first_of(user.operands.begin(), user.operands.end(), source.results.begin(),
                            source.results.end()) != user.operands.end();
}

}  // namespace

bool raise_checks(Function& function) {
  bool has_changed = false;
  walk(function.body, [&](Node& construct) {
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end();) {
        const auto check = node++;
        if (check->op != Op::Check) continue;
        auto place = check;
        while (place != region.begin() && is_pure(std::prev(place)->op) &&
               !feeds(*std::prev(place), *check)) {
          --place;
        }
        has_changed = has_changed || place != check;
        region.splice(place, region, check);
      }
    }
  });
  return has_changed;
}

}  // namespace gk::passes
