#include "analysis/parameter_uses.h"

#include "analysis/def_use.h"

namespace gk::passes {
namespace {

using namespace ir;

// The values that some others are computed from, other than by way of memory.
class Slice {
 public:
  explicit Slice(const Function& function)
      : def_use(function), f_(function), reached_(function.value_count()) {}

  const DefUse def_use;

  void add(Values pending) {
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      if (reached_[value.id]) continue;
      reached_[value.id] = true;
      const Node* node = def_use.definition(value);
      if (node != nullptr && !is_pure(node->op) && !is_construct(node->op)) continue;
      for (const Value source : def_use.sources(value)) pending.push_back(source);
    }
  }

  const std::vector<bool>& reached() const { return reached_; }

  std::vector<bool> parameters() const {
    std::vector<bool> found;
    found.reserve(f_.parameters.size());
    for (const Parameter& parameter : f_.parameters) found.push_back(reached_[parameter.value.id]);
    return found;
  }

 private:
  const Function& f_;
  std::vector<bool> reached_;
};

}  // namespace

std::vector<bool> find_size_parameters(const Function& function) {
  Slice slice(function);
  walk(function.body, [&](const Node& node) {
    if (node.op == Op::Allocate) slice.add(node.operands);
  });
  return slice.parameters();
}

std::vector<bool> find_index_parameters(const Function& function) {
  Slice slice(function);
  walk(function.body, [&](const Node& node) {
    if (node.op == Op::Load || node.op == Op::Store || node.op == Op::Atomic ||
        node.op == Op::Index || node.op == Op::Update)
      slice.add({node.operands[1]});
    if (node.op == Op::ParallelFor) slice.add(node.operands);
  });
  // What an index or a counter is compared with is what bounds it.
  const std::vector<bool> in_subscript = slice.reached();
  const auto counts = [&](Value value) {
    return slice.def_use.definition(value) != nullptr &&
           (in_subscript[value.id] || is_integer(function.type(value)) ||
            slice.def_use.definition(value, Op::Loop) != nullptr);
  };
  walk(function.body, [&](const Node& node) {
    if (node.op != Op::Less && node.op != Op::LessEqual) return;
    if (counts(node.operands[0]) || counts(node.operands[1])) slice.add(node.operands);
  });
  return slice.parameters();
}

}  // namespace gk::passes
