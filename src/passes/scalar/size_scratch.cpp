// Static allocation: gives each scratch array a capacity for the greatest length that ranges allow.
//
//   %a = allocate local0 (min %n, 100)    =>    local0 has a capacity of 128
//
// The code checks each length against its capacity, so too low an estimate causes an error, and
// never a wrong answer.
#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/range_analysis.h"
#include "ir/error.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// The capacity for an array whose length depends on the data.
constexpr double kUsualCapacity = 1024;

void require_within(const Function& function, bool shared, std::int64_t limit) {
  // An array that was made in a variable's storage leaves its own unused.
  std::set<int> used;
  walk(function.body, [&](const Node& node) {
    if (node.op == Op::Allocate) used.insert(node.get<ScratchId>().index);
  });
  double bytes = 0;
  for (const int index : used) {
    const Scratch& array = function.scratch[index];
    if (array.is_shared == shared)
      bytes += static_cast<double>(array.capacity) * size_in_bytes(array.type);
  }
  if (bytes <= static_cast<double>(limit)) return;
  throw CompileError(
      std::string(shared ? "The shared arrays of a block" : "The local arrays of a thread") +
      " need " + std::to_string(static_cast<std::int64_t>(bytes)) + " bytes, but the limit is " +
      std::to_string(limit) + ". Make them smaller, or pass the memory as an array argument.");
}

}  // namespace

bool size_scratch(Function& function) {
  const auto is_unsized = [](const Scratch& array) { return array.capacity == 0; };
  if (std::none_of(function.scratch.begin(), function.scratch.end(), is_unsized)) return false;
  // These are stored only at the end. If the analysis saw a capacity that was still too small, it
  // would take the check against it to fail, and skip the code that follows.
  std::vector<std::int64_t> capacities(function.scratch.size(), 1);
  analyse_ranges(function, [&](const Node& node, const std::vector<Range>& operands) {
    if (node.op != Op::Allocate) return;
    const Scratch& array = function.scratch[node.get<ScratchId>().index];
    const Range& length = operands[0];
    const double limit = static_cast<double>(array.is_shared ? kMaxSharedBytes : kMaxLocalBytes) /
                         size_in_bytes(array.type);
    double capacity = length.is_single() || length.high <= limit / 4
                          ? length.high
                          : std::max(length.low, kUsualCapacity);
    // Each capacity costs a compile, so nearby lengths share one.
    if (!array.is_shared && !function.is_constant(node.operands[0]) && capacity > 1 &&
        capacity <= limit / 8) {
      capacity = std::exp2(std::ceil(std::log2(capacity)));
    }
    capacities[node.get<ScratchId>().index] =
        std::max(capacities[node.get<ScratchId>().index],
                 static_cast<std::int64_t>(std::clamp(capacity, 1.0, 0x1p53)));
  });
  for (std::size_t k = 0; k < capacities.size(); ++k) function.scratch[k].capacity = capacities[k];
  require_within(function, true, kMaxSharedBytes);
  require_within(function, false, kMaxLocalBytes);
  return true;
}

}  // namespace gk::passes
