#include "passes/array/parallel_for.h"

#include <algorithm>

namespace gk::array_passes {

bool is_nest(const Node& loop) {
  return contains(loop,
                  [&](const Node& node) { return node.op == Op::ParallelFor && &node != &loop; });
}

void expand_elements(Function& function, Region& region, Region::iterator node) {
  Builder b(function, region, std::next(node));
  const Values elements = std::move(node->operands);
  const auto length = static_cast<std::int64_t>(elements.size());
  node->op = Op::New;
  node->operands = {i64(b, length)};
  for (std::int64_t k = 0; k < length; ++k) b.store(node->result(), i64(b, k), elements[k]);
}

bool yields(const Node& loop, Op op) {
  const Region& body = loop.regions[0];
  return std::any_of(body.begin(), body.end(), [&](const Node& node) { return node.op == op; });
}

bool is_own_offset(const Node& node, const Node& loop) {
  return node.op == Op::Offset && node.operands[0] == loop.parameters[0] &&
         node.operands[1] == loop.parameters[1] && node.operands[2] == loop.operands[0];
}

bool is_speculable(const Node& node, const Node& loop) {
  // One costly operation is little beside a whole `parallel_for`.
  return info(node.op).effect == Effect::None ||
         (loop.op == Op::ParallelFor && (node.op == Op::Math || node.op == Op::Sqrt));
}

bool is_filter(const Function& function, const Node& node) {
  return node.op == Op::Collect && !function.equals(node.operands[0], 1);
}

Value result_of(const Node& loop, const Node& yield) {
  const Values& given = loop.regions[0].back().operands;
  return loop.results.at(std::find(given.begin(), given.end(), yield.result()) - given.begin());
}

Value remove_yield(Node& loop, Region::iterator yield) {
  const Value result = result_of(loop, *yield);
  const auto position = std::find(loop.results.begin(), loop.results.end(), result);
  Values& given = loop.regions[0].back().operands;
  given.erase(given.begin() + (position - loop.results.begin()));
  loop.results.erase(position);
  loop.regions[0].erase(yield);
  return result;
}

void store_collected(Builder& b, Value array, Value offset, const Node& collect) {
  const auto width = static_cast<std::int64_t>(collect.operands.size()) - 1;
  for (std::int64_t component = 0; component < width; ++component) {
    b.store(array, b.apply(Op::Offset, {i64(b, component), offset, i64(b, width)}),
            collect.operands[component + 1]);
  }
}

void add_origins(Function& function, const Node& from, const Node& into) {
  const std::set<int> sites = function.origins[from.get<OriginId>().index];
  function.origins[into.get<OriginId>().index].insert(sites.begin(), sites.end());
}

}  // namespace gk::array_passes
