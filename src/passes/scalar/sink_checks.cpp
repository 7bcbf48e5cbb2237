// Sinks the check that a loop's condition is not NA to where the loop is left. A true condition
// implies the check, so the iterations need not make it.
//
//   loop {                                    loop {
//     check (not unordered %x, %y)      =>      if (lt %x, %y) { ... } else {
//     if (lt %x, %y) { ... } else { exit }        check (not unordered %x, %y); exit }
//   }                                         }
#include <set>

#include "analysis/def_use.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// What follows from a condition's being true.
class Consequences {
 public:
  Consequences(const Function& function, const DefUse& def_use, Value condition)
      : f_(function), def_use_(def_use) {
    assume(condition, kMaxDepth);
  }

  bool imply(Value value, bool truth, int depth = kMaxDepth) const {
    if (f_.equals(value, truth ? 1 : 0) || (truth && true_.count(value) != 0)) return true;
    const Node* node = def_use_.definition(value);
    if (node == nullptr || depth == 0) return false;
    const Values& in = node->operands;
    const auto operand = [&](int k) { return imply(in[k], truth, depth - 1); };
    switch (node->op) {
      case Op::Not:
        return imply(in[0], !truth, depth - 1);
      case Op::And:
      case Op::Or:
        return truth == (node->op == Op::And) ? operand(0) && operand(1) : operand(0) || operand(1);
      case Op::Select:
        return operand(1) && (operand(2) || imply(in[0], true, depth - 1));
      case Op::Unordered:
        return !truth && numbers_.count(in[0]) != 0 && numbers_.count(in[1]) != 0;
      default:
        return false;
    }
  }

 private:
  static constexpr int kMaxDepth = 6;

  void assume(Value condition, int depth) {
    true_.insert(condition);
    const Node* node = def_use_.definition(condition);
    if (node == nullptr || depth == 0) return;
    const Values& in = node->operands;
    if (node->op == Op::Less || node->op == Op::LessEqual || node->op == Op::Equal)
      numbers_.insert(in.begin(), in.end());
    if (node->op == Op::And || (node->op == Op::Select && f_.equals(in[2], 0))) {
      assume(in[0], depth - 1);
      assume(in[1], depth - 1);
    }
  }

  const Function& f_;
  const DefUse& def_use_;
  std::set<Value> true_;
  std::set<Value> numbers_;  // Reals that are not NaN.
};

}  // namespace

bool sink_checks(Function& function) {
  bool has_changed = false;
  const DefUse def_use(function);
  walk(function.body, [&](Node& loop) {
    if (loop.op != Op::Loop) return;
    Region& body = loop.regions[0];
    auto check = body.end();
    for (auto node = body.begin(); node != body.end(); ++node) {
      if (check != body.end() && node->op == Op::If && !ends_in_exit(node->regions[1], *node) &&
          Consequences(function, def_use, node->operands[0]).imply(check->operands[0], true)) {
        node->regions[1].splice(node->regions[1].begin(), body, check);
        has_changed = true;
      }
      if (!is_pure(node->op)) check = node->op == Op::Check ? node : body.end();
    }
  });
  return has_changed;
}

}  // namespace gk::passes
