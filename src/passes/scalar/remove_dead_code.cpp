#include <unordered_map>
#include <unordered_set>

#include "analysis/def_use.h"
#include "ir/interrupt.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// Marks from effects backwards, so that values which only feed each other round a loop go too.
class Liveness {
 public:
  explicit Liveness(Function& function)
      : f_(function),
        flow_(function),
        live_(function.value_count()),
        targets_(function.label_count()) {}

  void run() {
    pending_nodes_.push_back(&f_.body);
    pending_values_ = f_.body.results;
    walk(f_.body, [&](const Node& node) {
      if (is_construct(node.op)) targets_[node.label] = &node;
      for (const Region& region : node.regions) {
        for (const Node& inner : region) parents_[&inner] = &node;
      }
      // A loop that never ends is an effect too.
      const bool may_not_end = node.op == Op::Next && parents_[&node]->role != Role::Counted;
      if (info(node.op).effect == Effect::SideEffect || node.op == Op::Fail || may_not_end) {
        pending_nodes_.push_back(&node);
      }
    });
    while (!pending_nodes_.empty() || !pending_values_.empty()) {
      poll();
      pending_nodes_.empty() ? mark_value() : mark_node();
    }
    sweep(f_.body);
  }

 private:
  void mark_value() {
    const Value value = pending_values_.back();
    pending_values_.pop_back();
    if (live_[value.id] || flow_.definition(value) == nullptr) return;
    live_[value.id] = true;
    pending_nodes_.push_back(flow_.definition(value));
    for (const Value source : flow_.sources(value)) pending_values_.push_back(source);
  }

  void mark_node() {
    const Node* node = pending_nodes_.back();
    pending_nodes_.pop_back();
    if (!needed_.insert(node).second) return;
    if (node != &f_.body) pending_nodes_.push_back(parents_[node]);
    if (is_construct(node->op)) {
      for (const Node* exit : flow_.exits(*node)) pending_nodes_.push_back(exit);
    }
    if (node->op == Op::Loop && next_of(*node) != nullptr) pending_nodes_.push_back(next_of(*node));
    if (node->op != Op::Loop && node->op != Op::Exit && node->op != Op::Next) {
      pending_values_.insert(pending_values_.end(), node->operands.begin(), node->operands.end());
    }
  }

  // Keeps the values whose counterparts in `receivers` are live.
  void keep_live(Values& values, const Values& receivers) const {
    Values kept;
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (live_[receivers[k].id]) kept.push_back(values[k]);
    }
    values = std::move(kept);
  }

  void sweep(Node& construct) {
    poll();
    for (Region& region : construct.regions) {
      region.remove_if([&](const Node& node) { return needed_.count(&node) == 0; });
      for (Node& node : region) {
        if (is_construct(node.op)) sweep(node);
        if (node.op == Op::Exit) keep_live(node.operands, targets_[node.label]->results);
        if (node.op == Op::Next) keep_live(node.operands, construct.parameters);
      }
    }
    if (construct.op == Op::Loop) keep_live(construct.operands, construct.parameters);
    if (construct.op == Op::Loop) keep_live(construct.parameters, construct.parameters);
    keep_live(construct.results, construct.results);
  }

  Function& f_;
  const DefUse flow_;
  std::vector<bool> live_;
  std::vector<const Node*> targets_;
  std::unordered_map<const Node*, const Node*> parents_;
  std::unordered_set<const Node*> needed_;
  std::vector<const Node*> pending_nodes_;
  Values pending_values_;
};

}  // namespace

void remove_dead_code(Function& function) { Liveness(function).run(); }

}  // namespace gk::passes
