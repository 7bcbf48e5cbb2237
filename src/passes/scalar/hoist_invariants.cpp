// R code reads `x[i]` wherever it needs it, loops included. The loop may not run, and its check of
// the subscript stays where it is, so a load that moves out is made only if it is within the array.
#include <algorithm>

#include "ir/builder.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

class Hoister {
 public:
  explicit Hoister(Function& function) : f_(function), depth_(function.value_count()) {
    for (const Parameter& parameter : f_.parameters) {
      if (parameter.read_only && parameter.length) lengths_[parameter.value] = parameter.length;
    }
  }

  void hoist_from(Region& region) {
    for (auto node = region.begin(); node != region.end();) {
      const auto here = node++;
      if (here->op == Op::Loop) loops_.push_back({&region, here});
      for (const Value value : here->parameters) depth_[value.id] = loops_.size();
      for (Region& inner : here->regions) hoist_from(inner);
      if (here->op == Op::Loop) loops_.pop_back();
      const std::size_t depth = least_depth(*here);
      for (const Value value : here->results) depth_[value.id] = depth;
      if (depth < loops_.size()) move(region, here, loops_[depth]);
    }
  }

 private:
  struct Position {
    Region* region;
    Region::iterator node;
  };

  // How many of the enclosing loops the node must stay in.
  std::size_t least_depth(const Node& node) const {
    const bool is_steady_load = node.op == Op::Load && lengths_.count(node.operands[0]) != 0;
    if (!is_steady_load && info(node.op).effect != Effect::None) return loops_.size();
    std::size_t depth = 0;
    for (const Value operand : node.operands) {
      if (f_[operand].kind == ValueInfo::Kind::Computed)
        depth = std::max(depth, depth_[operand.id]);
    }
    return depth;
  }

  void move(Region& region, Region::iterator node, const Position& loop) {
    if (node->op != Op::Load) return loop.region->splice(loop.node, region, node);
    Builder b(f_, *loop.region, loop.node);
    const Value offset = node->operands[1];
    Node& guard = b.construct(
        Op::If,
        {b.apply(Op::Within, {b.add(offset, b.like(offset, 1)), lengths_.at(node->operands[0])})});
    guard.results = std::exchange(node->results, {f_.add_value(f_.type(node->result()))});
    guard.regions[0].splice(guard.regions[0].end(), region, node);
    Builder(f_, guard.regions[0]).exit(guard.label, node->results);
    Builder(f_, guard.regions[1]).exit(guard.label, {f_.undefined(f_.type(node->result()))});
  }

  Function& f_;
  std::vector<std::size_t> depth_;  // By value: how many loops its definition is in.
  std::map<Value, Value> lengths_;  // Of the arrays that nothing writes.
  std::vector<Position> loops_;
};

}  // namespace

void hoist_invariants(Function& function) {
  Hoister(function).hoist_from(function.body.regions[0]);
}

}  // namespace gk::passes
