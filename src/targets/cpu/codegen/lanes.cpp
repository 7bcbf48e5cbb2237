#include "targets/cpu/codegen/lanes.h"

namespace gk::cpu {
namespace {

// Four independent registers hide the latency of a chain of arithmetic; more would spill.
constexpr int kRegistersPerValue = 4;

int doubles_per_register(const Machine& machine) { return machine.register_bits() / 64; }

}  // namespace

bool is_huge(const ir::Function& kernel) {
  constexpr int kManyNodes = 8000;
  constexpr int kNodesForBranch = 8;
  int nodes = 0;
  ir::walk(kernel.body, [&](const ir::Node& node) {
    nodes += ir::is_construct(node.op) || node.op == ir::Op::Check ? kNodesForBranch : 1;
  });
  return nodes > kManyNodes;
}

int widest_group(const Machine& machine) {
  return kRegistersPerValue * doubles_per_register(machine);
}

int choose_lanes(const ir::Function& kernel, const Machine& machine) {
  if (!kernel.in_lanes) return 1;
  if (ir::uses_warps(kernel)) return ir::kWarpSize;
  const std::int64_t width = (*kernel.block_size)[0];
  // Idle lanes cost as much as busy ones, and each group adds about a register's worth.
  const auto cost = [&](int lanes) {
    return (width + lanes - 1) / lanes * (lanes + doubles_per_register(machine));
  };
  int best = is_huge(kernel) ? doubles_per_register(machine) : widest_group(machine);
  for (int lanes = best / 2; lanes >= 1; lanes /= 2) {
    if (cost(lanes) < cost(best)) best = lanes;
  }
  return best;
}

}  // namespace gk::cpu
