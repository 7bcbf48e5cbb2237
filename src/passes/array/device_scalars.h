// Finds the scalar code of the host that a GPU should run, so that the host need not wait for the
// results of one launch before it makes the next. keep_scalars_on_device.cpp moves that code.
#pragma once

#include <set>

#include "analysis/def_use.h"
#include "passes/array/parallel_for.h"

namespace gk::array_passes {

struct DeviceScalars {
  // The results of launches, elements of the arrays that they write, and what follows from those.
  std::set<Value> values;
  std::set<const Node*> nodes;  // The code that has or gives such values, but for launches.
};

// Nothing is included on which a length, an offset or the bounds of one depend.
DeviceScalars find_device_scalars(const Function& host);

// A condition on the host's values alone, which holds if this one does, and says as much about
// them. Gives no value if there is none, as where one of them is compared with one of the GPU's.
Value host_part_of(Builder& b, const passes::DefUse& def_use, const DeviceScalars& device,
                   Value condition);

// Whether the node has no effect, reads no memory and takes a short time.
bool is_arithmetic(const Function& function, const Node& node);

}  // namespace gk::array_passes
