#include "ir/taint.h"

#include <algorithm>

namespace gk::ir {
namespace {

class TaintAnalysis {
 public:
  TaintAnalysis(const Function& function, Value source) : values_(function.value_count()) {
    taint(source);
    while (std::exchange(has_changed_, false)) visit(function.body, false);
  }

  std::set<int> sites;

 private:
  bool is_tainted(Value value) const { return values_[value.id]; }

  void taint(Value value) {
    has_changed_ = has_changed_ || !is_tainted(value);
    values_[value.id] = true;
  }

  void pass(const Values& from, const Values& to, bool is_controlled) {
    for (std::size_t k = 0; k < to.size(); ++k) {
      if (is_controlled || (k < from.size() && is_tainted(from[k]))) taint(to[k]);
    }
  }

  // Gives the depth of the outermost construct that the node may leave under tainted control.
  std::size_t visit(const Node& node, bool is_controlled) {
    const auto is_read = [&](Value value) { return is_tainted(value); };
    const bool reads = std::any_of(node.operands.begin(), node.operands.end(), is_read);
    const std::size_t here = open_.size();
    if (!node.regions.empty()) return visit_construct(node, is_controlled, reads);
    if (node.op == Op::Next) {
      const auto is_loop = [](const Node* outer) { return outer->op == Op::Loop; };
      pass(node.operands, (*std::find_if(open_.rbegin(), open_.rend(), is_loop))->parameters,
           is_controlled);
    } else if (node.op == Op::Exit) {
      const auto is_left = [&](const Node* outer) { return outer->label == node.label; };
      const auto target = std::find_if(open_.begin(), open_.end(), is_left);
      pass(node.operands, (*target)->results, is_controlled);
      if (is_controlled) return static_cast<std::size_t>(target - open_.begin());
    } else if (node.op == Op::Check || node.op == Op::Fail) {
      if (is_controlled || (node.op == Op::Check && is_tainted(node.operands[0])))
        sites.insert(node.site);
    } else {
      pass({}, node.results, reads || is_controlled);
    }
    return here;
  }

  std::size_t visit_construct(const Node& node, bool is_controlled, bool reads) {
    const std::size_t here = open_.size();
    if (node.op == Op::Loop) pass(node.operands, node.parameters, false);
    is_controlled = is_controlled || (node.op == Op::Loop ? cut_short_.count(&node) != 0 : reads);
    open_.push_back(&node);
    std::size_t left = here + 1;
    for (const Region& region : node.regions) {
      std::size_t own = here + 1;
      for (const Node& inner : region)
        own = std::min(own, visit(inner, is_controlled || own <= here));
      left = std::min(left, own);
    }
    open_.pop_back();
    if (left <= here && node.op == Op::Loop)
      has_changed_ = cut_short_.insert(&node).second || has_changed_;
    return std::min(left, here);
  }

  std::vector<bool> values_;
  std::vector<const Node*> open_;    // The constructs around the current node.
  std::set<const Node*> cut_short_;  // The loops whose number of iterations is tainted.
  bool has_changed_ = false;
};

}  // namespace

std::set<int> find_tainted_sites(const Function& function, Value source) {
  return TaintAnalysis(function, source).sites;
}

}  // namespace gk::ir
