// The kernel that finishes a stage on a GPU, so that the states of the chunks never leave it. After
// a scan's stage it replaces each state by the total of those before it. One thread then stores the
// total of them all, or runs the task's epilogue on it.
#include "passes/array/block.h"
#include "passes/array/passes.h"
#include "passes/array/task.h"
#include "passes/scalar/passes.h"

namespace gk::array_passes {
namespace {

// With more, each would have too few registers for a large state.
constexpr int kCombinerThreads = 512;

void run_epilogue(Builder& b, const Function& epilogue, const Values& results) {
  Function& f = b.function();
  Cloner cloner(epilogue, f);
  for (std::size_t k = 0; k < epilogue.parameters.size(); ++k) {
    const Value own = epilogue.parameters[k].value;
    if (k < results.size()) {
      cloner.set(own, b.convert(results[k], epilogue.type(own)));
      continue;
    }
    Parameter& parameter = f.parameters.emplace_back(epilogue.parameters[k]);
    parameter.value = f.add_value(epilogue.type(own));
    cloner.set(own, parameter.value);
  }
  const Region& body = epilogue.body.regions[0];
  for (auto node = body.begin(); node != std::prev(body.end()); ++node) cloner.copy(b, *node);
}

}  // namespace

Kernel build_combiner(const Task& task, int stage) {
  Kernel kernel{task.code, {}};
  Function& f = kernel.code;
  f.name += "_combine";
  f.parameters.clear();
  Region& body = f.body.regions[0];
  Region original;
  original.splice(original.end(), body, body.begin(), std::prev(body.end()));
  const Node& loop = original.back();
  const Totals layout(f, loop);
  const bool scans = stage + 1 < layout.stages;

  const StateRows states{add_parameter(f, ".states", true), add_parameter(f, ".chunks", false)};
  const StateRows totals{add_parameter(f, ".totals", true), f.integer(Type::Int64, 1)};
  Builder b(f, body, body.begin());
  Block block(b, kCombinerThreads, 1);
  const Operators found = Operators::found_by(layout, stage);
  const Values total = block.combine(b, found, states, states.count, scans);
  when(b, b.equal(block.thread(), i64(b, 0)), [&] {
    if (scans || !task.epilogue) return found.store(b, totals, i64(b, 0), total);
    Substitution known;
    set_results(b, loop, layout, found.put(layout.neutral, total), known);
    Values results = loop.results;
    for (Value& result : results) result = known(result);
    run_epilogue(b, *task.epilogue, results);
  });
  expand_offsets(f);
  f.block_size = {kCombinerThreads, 1, 1};
  passes::optimise(f, passes::Threads::InWarps);
  return kernel;
}

}  // namespace gk::array_passes
