#include "passes/array/extents.h"

#include <algorithm>

#include "passes/array/parallel_for.h"

namespace gk::array_passes {
namespace {

std::int64_t constant_limit(const Function& f, const passes::DefUse& def_use, Value length) {
  if (f.is_constant(length)) return std::max<std::int64_t>(f[length].integer, 0);
  const Node* node = def_use.definition(length);
  if (node == nullptr || node->op != Op::Min) return kMaxLength;
  return std::min(constant_limit(f, def_use, node->operands[0]),
                  constant_limit(f, def_use, node->operands[1]));
}

bool counts_rows(const Function& f, const passes::DefUse& def_use, const Node& loop, Value result) {
  return f.equals(loop.operands[1], 1) &&
         std::find(loop.results.begin(), loop.results.end(), result) != loop.results.end() &&
         def_use.definition(def_use.sources(result).at(0), Op::Count) != nullptr;
}

}  // namespace

Extent extent_of(const Function& task, const passes::DefUse& def_use, Value length) {
  const std::int64_t limit = constant_limit(task, def_use, length);
  if (task.is_constant(length)) return {-1, limit};
  const auto found = std::find_if(task.parameters.begin(), task.parameters.end(),
                                  [&](const Parameter& given) { return given.value == length; });
  if (found == task.parameters.end())
    return {-1, -1, false, limit, find_mean_extent(task, def_use, length)};
  return {static_cast<int>(found - task.parameters.begin())};
}

Value unfiltered_length(const Function& task, const passes::DefUse& def_use, Value length) {
  std::set<Value> seen;
  Values origins;
  bool is_filtered = false;
  for (Values pending = {length}; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (task.is_undefined(value) || task.equals(value, 0) || !seen.insert(value).second) continue;
    const Node* node = def_use.definition(value);
    if (node != nullptr && node->op == Op::ParallelFor &&
        counts_rows(task, def_use, *node, value)) {
      is_filtered = true;
      pending.push_back(node->operands[0]);
    } else if (node != nullptr && node->op != Op::ParallelFor && is_construct(node->op)) {
      for (const Value source : def_use.sources(value)) pending.push_back(source);
    } else {
      origins.push_back(value);
    }
  }
  return is_filtered && origins.size() == 1 ? origins.front() : length;
}

}  // namespace gk::array_passes
