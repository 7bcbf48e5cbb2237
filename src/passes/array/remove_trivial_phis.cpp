// Trivial phi elimination: a loop's parameter or a construct's result that can be only one value is
// replaced by it. This looks through nested constructs, where `simplify` needs a run for each
// level.
//
//   loop (%a = %x) {                            loop (%a = %x) {
//     %b = if %c { exit %a } else { exit %x }     ...
//     use %b; next %b }                     =>    use %x; next %x }
#include <algorithm>

#include "analysis/def_use.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

class Finder {
 public:
  explicit Finder(Function& function)
      : f_(function),
        def_use_(function),
        positions_(function.value_count(), -1),
        seen_for_(function.value_count()) {
    int position = 0;
    walk(f_.body, [&](const Node& node) {
      for (const Value value : node.parameters) positions_[value.id] = position;
      for (const Value value : node.results) positions_[value.id] = position;
      ++position;
    });
  }

  bool run() {
    walk(f_.body, [&](const Node& node) {
      if (!is_join(node) || &node == &f_.body) return;
      for (const Values* values : {&node.parameters, &node.results}) {
        for (const Value value : *values) {
          if (const Value only = only_source(value)) trivial_.set(value, only);
        }
      }
    });
    return trivial_.apply(f_.body);
  }

 private:
  static bool is_join(const Node& node) {
    return is_construct(node.op) && node.op != Op::ParallelFor;
  }

  Value only_source(Value join) {
    Value only;
    seen_for_[join.id] = join;
    for (Values pending = def_use_.sources(join); !pending.empty();) {
      const Value value = trivial_(pending.back());
      pending.pop_back();
      if (f_.is_undefined(value) && f_.type(value) != Type::Pointer) continue;
      if (std::exchange(seen_for_[value.id], join) == join) continue;
      const Node* node = def_use_.definition(value);
      const bool is_inside = node != nullptr && positions_[value.id] >= positions_[join.id];
      if (node != nullptr && node->op == Op::MoveOrCopy && node->role != Role::Copy) {
        pending.push_back(node->operands[0]);
      } else if (is_inside && is_join(*node)) {
        for (const Value source : def_use_.sources(value)) pending.push_back(source);
      } else if (is_inside || std::exchange(only, value)) {
        return {};
      }
    }
    return only;
  }

  Function& f_;
  const passes::DefUse def_use_;
  std::vector<int> positions_;  // By value: that of its definition, in program order.
  Values seen_for_;             // By value: the last join whose search came to it.
  Substitution trivial_;
};

}  // namespace

bool remove_trivial_phis(Function& function) { return Finder(function).run(); }

}  // namespace gk::array_passes
