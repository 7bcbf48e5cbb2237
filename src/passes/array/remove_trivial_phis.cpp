// Looks through nested loops and branches, which `simplify` would need a run for each of.
#include <algorithm>
#include <unordered_set>

#include "analysis/def_use.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

class Finder {
 public:
  explicit Finder(Function& function) : f_(function), flow_(function) {
    int position = 0;
    walk(f_.body, [&](const Node& node) { positions_[&node] = position++; });
  }

  void run() {
    walk(f_.body, [&](const Node& node) {
      if (!is_join(node) || &node == &f_.body) return;
      for (const Values* values : {&node.parameters, &node.results}) {
        for (const Value value : *values) {
          if (const Value only = only_source(value, positions_[&node])) steady_.set(value, only);
        }
      }
    });
    steady_.apply(f_.body);
  }

 private:
  static bool is_join(const Node& node) {
    return is_construct(node.op) && node.op != Op::ParallelFor;
  }

  // The construct that defines `join` is at position `start`.
  Value only_source(Value join, int start) {
    Value only;
    std::unordered_set<int> seen = {join.id};
    for (Values pending = flow_.sources(join); !pending.empty();) {
      const Value value = steady_(pending.back());
      pending.pop_back();
      if (f_.is_undefined(value) && f_.type(value) != Type::Pointer) continue;
      if (!seen.insert(value.id).second) continue;
      const Node* node = flow_.definition(value);
      const bool is_inside = node != nullptr && positions_[node] >= start;
      if (node != nullptr && node->op == Op::MoveOrCopy && node->role != Role::Copy) {
        pending.push_back(node->operands[0]);
      } else if (is_inside && is_join(*node)) {
        for (const Value source : flow_.sources(value)) pending.push_back(source);
      } else if (is_inside || std::exchange(only, value)) {
        return {};
      }
    }
    return only;
  }

  Function& f_;
  const passes::DefUse flow_;
  std::unordered_map<const Node*, int> positions_;
  Substitution steady_;
};

}  // namespace

void remove_trivial_phis(Function& function) { Finder(function).run(); }

}  // namespace gk::array_passes
