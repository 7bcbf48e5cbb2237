// Aggressive dead code elimination. It marks backwards from side effects and sweeps the rest, so
// values that only feed each other through a loop go too.
//
//   loop (%i = 0, %s = 0.0) {              loop (%i = 0) {
//     store %y, %i, 1.0              =>      store %y, %i, 1.0
//     next %i + 1, %s + 1.0                  next %i + 1
//   }                                      }
#include <algorithm>

#include "ir/interrupt.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

class Liveness {
 public:
  explicit Liveness(Function& function)
      : f_(function),
        definitions_(function.value_count(), kNone),
        is_live_(function.value_count()),
        constructs_(function.label_count(), kNone) {}

  bool run() {
    number(f_.body, kNone);
    need(0);
    for (const Value result : f_.body.results) need(result);
    while (!pending_nodes_.empty() || !pending_values_.empty()) {
      pending_nodes_.empty() ? mark_value() : mark_node();
    }
    sweep(f_.body, 0);
    return has_changed_;
  }

 private:
  static constexpr int kNone = -1;

  // Nodes are numbered in program order.
  struct Entry {
    const Node* node;
    int parent;
    int end = 0;       // The number after those of the nodes inside it.
    int exit = kNone;  // Of a construct, an exit from it; of an exit, another such exit.
    bool is_needed = false;
  };

  void number(const Node& node, int parent) {
    const int self = static_cast<int>(nodes_.size());
    nodes_.push_back({&node, parent});
    for (const Value value : node.results) definitions_[value.id] = self;
    for (const Value value : node.parameters) definitions_[value.id] = self;
    if (is_construct(node.op)) constructs_[node.label] = self;
    if (node.op == Op::Exit)
      nodes_[self].exit = std::exchange(nodes_[constructs_[node.label]].exit, self);
    // A loop that never ends is a side effect too.
    const bool may_not_end = node.op == Op::Next && nodes_[parent].node->role != Role::Counted;
    if (info(node.op).effect == Effect::SideEffect || node.op == Op::Fail || may_not_end)
      need(self);
    for (const Region& region : node.regions) {
      for (const Node& inner : region) number(inner, self);
    }
    nodes_[self].end = static_cast<int>(nodes_.size());
  }

  void need(int node) {
    if (node != kNone && !std::exchange(nodes_[node].is_needed, true))
      pending_nodes_.push_back(node);
  }

  void need(Value value) {
    const int definition = definitions_[value.id];
    if (definition == kNone || is_live_[value.id]) return;
    is_live_[value.id] = true;
    need(definition);
    if (is_construct(nodes_[definition].node->op)) pending_values_.push_back(value);
  }

  // A construct's result or parameter needs what is passed to it, and not the values beside those.
  void mark_value() {
    const Value value = pending_values_.back();
    pending_values_.pop_back();
    const Entry& entry = nodes_[definitions_[value.id]];
    const Node& construct = *entry.node;
    const auto position_in = [&](const Values& values) -> std::size_t {
      return std::find(values.begin(), values.end(), value) - values.begin();
    };
    if (const std::size_t k = position_in(construct.results); k < construct.results.size()) {
      for (int exit = entry.exit; exit != kNone; exit = nodes_[exit].exit)
        need(nodes_[exit].node->operands[k]);
      return;
    }
    const std::size_t k = position_in(construct.parameters);
    need(construct.operands[k]);
    const Node& last = construct.regions[0].back();
    if (last.op == Op::Next) need(last.operands[k]);
  }

  void mark_node() {
    const Entry& entry = nodes_[pending_nodes_.back()];
    pending_nodes_.pop_back();
    const Node& node = *entry.node;
    need(entry.parent);
    if (is_construct(node.op)) {
      for (int exit = entry.exit; exit != kNone; exit = nodes_[exit].exit) need(exit);
    }
    if (node.op == Op::Loop && node.regions[0].back().op == Op::Next) need(entry.end - 1);
    if (node.op == Op::Loop || node.op == Op::Exit || node.op == Op::Next) return;
    for (const Value operand : node.operands) need(operand);
  }

  // Keeps the values whose counterparts in `receivers` are live. The two may be one list.
  void keep_live(Values& values, const Values& receivers) {
    std::size_t kept = 0;
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (is_live_[receivers[k].id]) values[kept++] = values[k];
    }
    has_changed_ = has_changed_ || kept < values.size();
    values.resize(kept);
  }

  void sweep(Node& construct, int self) {
    poll();
    int position = self + 1;
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end(); position = nodes_[position].end) {
        if (!nodes_[position].is_needed) {
          node = region.erase(node);
          has_changed_ = true;
          continue;
        }
        if (is_construct(node->op)) sweep(*node, position);
        if (node->op == Op::Exit)
          keep_live(node->operands, nodes_[constructs_[node->label]].node->results);
        if (node->op == Op::Next) keep_live(node->operands, construct.parameters);
        ++node;
      }
    }
    if (construct.op == Op::Loop) keep_live(construct.operands, construct.parameters);
    if (construct.op == Op::Loop) keep_live(construct.parameters, construct.parameters);
    keep_live(construct.results, construct.results);
  }

  Function& f_;
  std::vector<Entry> nodes_;
  std::vector<int> definitions_;  // By value.
  std::vector<bool> is_live_;     // By value.
  std::vector<int> constructs_;   // By label.
  std::vector<int> pending_nodes_;
  Values pending_values_;
  bool has_changed_ = false;
};

}  // namespace

bool remove_dead_code(Function& function) { return Liveness(function).run(); }

}  // namespace gk::passes
