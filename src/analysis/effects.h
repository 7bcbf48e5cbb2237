// Effect analysis: what a node and those within it do, besides giving results.
#pragma once

#include "ir/ir.h"

namespace gk::passes {

struct Effects {
  bool fails = false;
  bool speculates = false;  // It fails if a speculation is wrong.
  bool warns = false;
  bool acts = false;     // It writes to memory, or communicates with other threads or the host.
  bool loads = false;    // From memory that may change.
  bool escapes = false;  // It jumps out of itself.
};

Effects effects_of(const ir::Node& node);

// Whether it holds a loop that is not known to end.
bool may_not_end(const ir::Node& node);

// Whether the node must stay ahead of the checks that follow it, unless the plan may reorder them.
bool precedes_checks(const ir::Function& function, const ir::Node& node);

}  // namespace gk::passes
