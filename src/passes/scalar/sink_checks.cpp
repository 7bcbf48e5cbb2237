// Checks move past arithmetic, but never past each other or an effect.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/def_use.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// What follows from a condition's being true.
class Consequences {
 public:
  Consequences(const Function& function, const DefUse& flow, Value condition)
      : f_(function), flow_(flow) {
    assume(condition, kMaxDepth);
  }

  bool imply(Value value, bool truth, int depth = kMaxDepth) const {
    if (f_.equals(value, truth ? 1 : 0) || (truth && true_.count(value) != 0)) return true;
    const Node* node = flow_.definition(value);
    if (node == nullptr || depth == 0) return false;
    const Values& in = node->operands;
    const auto part = [&](int k) { return imply(in[k], truth, depth - 1); };
    switch (node->op) {
      case Op::Not:
        return imply(in[0], !truth, depth - 1);
      case Op::And:
      case Op::Or:
        return truth == (node->op == Op::And) ? part(0) && part(1) : part(0) || part(1);
      case Op::Select:
        return part(1) && (part(2) || imply(in[0], true, depth - 1));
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
    const Node* node = flow_.definition(condition);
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
  const DefUse& flow_;
  std::set<Value> true_;
  std::set<Value> numbers_;  // Reals that are not NaN.
};

bool feeds(const Node& source, const Node& user) {
  return std::find_first_of(user.operands.begin(), user.operands.end(), source.results.begin(),
                            source.results.end()) != user.operands.end();
}

}  // namespace

void raise_checks(Function& function) {
  walk(function.body, [](Node& construct) {
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end();) {
        const auto check = node++;
        if (check->op != Op::Check) continue;
        auto place = check;
        while (place != region.begin() && is_pure(std::prev(place)->op) &&
               !feeds(*std::prev(place), *check)) {
          --place;
        }
        region.splice(place, region, check);
      }
    }
  });
}

void sink_checks(Function& function) {
  const DefUse flow(function);
  walk(function.body, [&](Node& loop) {
    if (loop.op != Op::Loop) return;
    Region& body = loop.regions[0];
    auto check = body.end();
    for (auto node = body.begin(); node != body.end(); ++node) {
      if (check != body.end() && node->op == Op::If && !ends_in_exit(node->regions[1], *node) &&
          Consequences(function, flow, node->operands[0]).imply(check->operands[0], true)) {
        node->regions[1].splice(node->regions[1].begin(), body, check);
      }
      if (!is_pure(node->op)) check = node->op == Op::Check ? node : body.end();
    }
  });
}

}  // namespace gk::passes
