// Full unrolling of the short `parallel_for`s in the serial loops of host code for the CPU. Their
// subscripts become constants, so that small vectors and matrices can be kept in registers.
//
//   loop {                                              loop {
//     parallel_for %i < 2 { store %a, %i, %x }    =>      store %a, 0, %x; store %a, 1, %x
//   }                                                   }
#include "analysis/cost.h"
#include "passes/array/loops.h"
#include "passes/array/passes.h"
#include "passes/array/tuning.h"

namespace gk::array_passes {
namespace {

constexpr double kMaxUnrolledNodes = 400;

bool is_short(const Function& f, const Node& loop) {
  double iterations = 1;
  for (const Value extent : loop.operands) {
    if (!f.is_constant(extent) || f[extent].integer < 1) return false;
    iterations *= static_cast<double>(f[extent].integer);
  }
  double nodes = 0;
  walk(loop, [&](const Node&) { ++nodes; });
  const double cost = passes::iteration_cost(f, loop);
  return loop.role == Role::Usual && !yields(loop, Op::Collect) && cost < passes::kCostOfALoop &&
         iterations * nodes <= kMaxUnrolledNodes &&
         iterations * cost < kHostBiasInLoop * kCpuTuning.min_parallel_work;
}

// A longer `parallel_for` is left whole, as it is to become a task.
void unroll_within(Function& f, Node& construct, bool in_loop, Substitution& results) {
  for (Region& region : construct.regions) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      if (node->op != Op::ParallelFor) {
        unroll_within(f, *node, in_loop || node->op == Op::Loop, results);
      } else if (in_loop && is_short(f, *node)) {
        lower_parallel_for(f, region, node, {{}, {}, {}, true}, results);
      }
    }
  }
}

}  // namespace

void unroll_short_loops(Function& host) {
  Substitution results;
  unroll_within(host, host.body, false, results);
  results.apply(host.body);
}

}  // namespace gk::array_passes
