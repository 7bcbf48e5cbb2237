// Uniformity (divergence) analysis: how each value differs between threads, and where threads may
// take different paths.
#pragma once

#include <vector>

#include "ir/ir.h"

namespace gk::passes {

// Which threads are compared.
enum class Among : std::uint8_t {
  Lanes,  // Neighbours along x.
  Block
};

// A snapshot: it knows nothing of values and nodes made after it.
struct UniformityInfo {
  std::vector<ir::Uniformity> values;
  std::vector<bool> divergent;  // By label.

  ir::Uniformity operator[](ir::Value value) const { return values[value.id]; }
  bool is_divergent(const ir::Node& construct) const { return divergent[construct.label]; }
};

UniformityInfo find_uniformity(const ir::Function& function, Among among);

}  // namespace gk::passes
