// Finds where a loop loads what it stored in the iteration before, as in `x[i] <- x[i - 1] + y[i]`
// or `s[k] <- s[k] + y[i]`, so that the value can be carried in a register.
#pragma once

#include <vector>

#include "analysis/counted_loop.h"

namespace gk::passes {

struct Recurrence {
  ir::Node* load;
  const ir::Node* store;
};

// The loop has a guard, and is in a whole function, whose arrays do not overlap. If it makes an
// iteration at all, the first comes to each load that is found.
std::vector<Recurrence> find_recurrences(const ir::Function& function, const DefUse& def_use,
                                         ir::Node& loop, const CountedLoop& counted);

}  // namespace gk::passes
