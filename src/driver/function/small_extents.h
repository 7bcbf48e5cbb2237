// Specialisation on the shapes of small inputs. With constant extents, the operations on short
// vectors in a serial loop become straight-line code.
#pragma once

#include <map>

#include "front/program.h"
#include "runtime/device.h"

namespace gk {

// The values of some lengths and extents, by the positions of their parameters.
using FixedExtents = std::map<std::size_t, std::int64_t>;

class SmallExtents {
 public:
  SmallExtents() = default;
  explicit SmallExtents(const front::Program& program);

  // The shapes of the small inputs, or nothing if the function has no use for them.
  FixedExtents find(const runtime::Slot* arguments) const;
  // Whether some size is large, and so the loops may run for long enough to repay a compile.
  bool suggests_long_loops(const ir::Function& function, const runtime::Slot* arguments) const;

 private:
  std::vector<std::vector<std::size_t>> shapes_;  // Of each array: its length, then any extents.
  std::vector<std::size_t> sizes_;                // The parameters that may bound a loop.
};

// Replaces the uses of those parameters by constants.
void fix_extents(ir::Function& function, const FixedExtents& extents);

}  // namespace gk
