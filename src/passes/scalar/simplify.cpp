// Constant folding, common subexpression elimination, and the removal of constructs that decide
// nothing.
//
//   %a = mul %x, %y                      %a = mul %x, %y
//   %b = mul %x, %y                =>    store %p, 0, %a
//   if true { store %p, 0, %b }
//
// The results and parameters that it replaces are left unused, for remove_dead_code.

#include "analysis/def_use.h"
#include "ir/builder.h"
#include "ir/fold.h"
#include "ir/id_map.h"
#include "ir/interrupt.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// The pure nodes that are in scope, as a hash table whose entries leave in reverse order.
class AvailableNodes {
 public:
  explicit AvailableNodes(const Function& function) : f_(function) {
    std::size_t buckets = 64;
    while (buckets < static_cast<std::size_t>(function.value_count()) / 4) buckets *= 2;
    heads_.resize(buckets, -1);
  }

  // The result of an equal node. If there is none, adds this one and gives no value.
  Value find_or_add(const Node& node) {
    auto hash = static_cast<std::uint64_t>(node.op);
    for (const Value operand : node.operands) hash = (hash * 31 + operand.id) * 0x9e3779b97f4a7c15;
    int& head = heads_[(hash ^ hash >> 32) & (heads_.size() - 1)];
    for (int k = head; k >= 0; k = entries_[k].next) {
      const Node& other = *entries_[k].node;
      if (other.op == node.op && other.operands == node.operands &&
          other.attribute == node.attribute && f_.type(other.result()) == f_.type(node.result())) {
        return other.result();
      }
    }
    entries_.push_back({&node, &head, head});
    head = static_cast<int>(entries_.size()) - 1;
    return {};
  }

  std::size_t size() const { return entries_.size(); }

  void shrink_to(std::size_t size) {
    for (; entries_.size() > size; entries_.pop_back())
      *entries_.back().head = entries_.back().next;
  }

 private:
  struct Entry {
    const Node* node;
    int* head;  // Of its bucket.
    int next;   // In its bucket, or -1.
  };

  const Function& f_;
  std::vector<int> heads_;
  std::vector<Entry> entries_;
};

class Simplifier {
 public:
  explicit Simplifier(Function& function)
      : f_(function),
        replacements_(function.value_count()),
        out_of_scope_(function.value_count()),
        exits_(function.label_count()),
        available_(function) {
    for (const Parameter& parameter : f_.parameters) {
      if (parameter.read_only) read_only_.insert(parameter.value.id);
    }
  }

  bool run() {
    simplify_region(f_.body.regions[0], f_.body);
    return has_changed_;
  }

 private:
  void replace(Value& operand, Value fresh) {
    has_changed_ = std::exchange(operand, fresh) != fresh || has_changed_;
  }

  void erase(Region& region, Region::iterator first, Region::iterator last) {
    region.erase(first, last);
    has_changed_ = true;
  }

  bool is_old(Value value) const { return value.id < static_cast<int>(replacements_.size()); }

  Value current(Value value) const {
    return is_old(value) && replacements_[value.id] ? replacements_[value.id] : value;
  }

  void simplify_region(Region& region, const Node& owner) {
    poll();
    const std::size_t known = available_.size();
    for (auto node = region.begin(); node != region.end();) {
      for (Value& operand : node->operands) replace(operand, current(operand));
      const auto following = std::next(node);
      const Values results =
          owner.op == Op::ParallelFor && is_construct(node->op) ? node->results : Values{};
      if (!simplify_node(region, node) && following != region.end()) {
        if (owner.op != Op::ParallelFor) {
          erase(region, following, region.end());
          break;
        }
        keep_going(region, std::prev(following), owner, results);
      }
      node = following;
    }
    available_.shrink_to(known);
  }

  // A `parallel_for` with no iterations still has results, so its yields must stay even
  // after a node that always fails. That node is put into a branch.
  void keep_going(Region& region, Region::iterator last, const Node& loop, const Values& results) {
    for (const Value result : results) replacements_[result.id] = f_.undefined(f_.type(result));
    has_changed_ = true;
    Builder b(f_, region, last);
    Node& guard = b.construct(Op::If, {b.less(loop.parameters[0], loop.operands[0])});
    guard.regions[0].splice(guard.regions[0].end(), region, last);
    Builder(f_, guard.regions[1]).exit(guard.label);
  }

  // Returns whether control can go on to the following node.
  bool simplify_node(Region& region, Region::iterator node) {
    if (is_construct(node->op)) return simplify_construct(region, node);
    const bool loads_constant = node->op == Op::Load && read_only_.contains(node->operands[0].id);
    if ((is_pure(node->op) || loads_constant) && is_redundant(*node)) {
      erase(region, node, std::next(node));
      return true;
    }
    if (node->op == Op::Check && f_.equals(node->operands[0], 0)) {
      has_changed_ = true;
      node->op = Op::Fail;
      node->operands.erase(node->operands.begin());
    }
    if ((node->op == Op::Check && f_.equals(node->operands[0], 1)) ||
        (node->op == Op::Warn && f_.equals(node->operands[0], 0))) {
      erase(region, node, std::next(node));
      return true;
    }
    if (node->op == Op::Exit) exits_[node->label].push_back(&*node);
    return !is_jump(node->op);
  }

  // A conversion between integers keeps the number or leaves it unspecified, so a second conversion
  // can start from the first one's source.
  void skip_integer_conversion(Node& conversion) {
    Value& source = conversion.operands[0];
    if (const Value* earlier = converted_.find(source.id)) replace(source, *earlier);
    if (is_integer(f_.type(source)) && is_integer(f_.type(conversion.result())))
      converted_[conversion.result().id] = source;
  }

  bool is_redundant(Node& node) {
    if (node.op == Op::Convert) skip_integer_conversion(node);
    const Type type = f_.type(node.result());
    Value same = fold(f_, node, type);
    if (!same) same = available_.find_or_add(node);
    if (!same) return false;
    replacements_[node.result().id] = same;
    return true;
  }

  void replace_invariant_parameters(const Node& loop) {
    const Node* next = next_of(loop);
    for (std::size_t k = 0; k < loop.parameters.size(); ++k) {
      const Value later = next == nullptr ? loop.operands[k] : current(next->operands[k]);
      if (later == loop.parameters[k] || later == loop.operands[k]) {
        replacements_[loop.parameters[k].id] = loop.operands[k];
      }
    }
  }

  bool simplify_construct(Region& region, Region::iterator node) {
    if (node->op == Op::If && node->role != Role::Precomputed &&
        f_.is_constant(node->operands[0])) {
      node->regions.erase(node->regions.begin() + (f_.equals(node->operands[0], 1) ? 1 : 0));
      node->become(Op::Block);
      has_changed_ = true;
      node->operands.clear();
    }
    if (node->op == Op::Loop) replace_invariant_parameters(*node);
    for (Region& inner : node->regions) simplify_region(inner, *node);

    const std::vector<const Node*>& exits = exits_[node->label];
    Region& body = node->regions[0];
    const bool runs_straight = exits.size() == 1 && ends_in_exit(body, *node);
    if (node->op == Op::Block && (exits.empty() || runs_straight)) {
      if (runs_straight) {
        for (std::size_t k = 0; k < node->results.size(); ++k) {
          replacements_[node->results[k].id] = body.back().operands[k];
        }
        body.pop_back();
      }
      region.splice(node, body);
      erase(region, node, std::next(node));
      return runs_straight;
    }
    close_scope(*node);
    for (std::size_t k = 0; k < node->results.size(); ++k) {
      replacements_[node->results[k].id] = agreed_value(exits, k);
    }
    return !exits.empty();
  }

  void close_scope(const Node& construct) {
    for (const Value value : construct.parameters) out_of_scope_[value.id] = true;
    for (const Region& region : construct.regions) {
      for (const Node& node : region) {
        for (const Value value : node.results) {
          if (is_old(value)) out_of_scope_[value.id] = true;
        }
      }
    }
  }

  // What every exit passes in this place, if that was known before the construct began.
  Value agreed_value(const std::vector<const Node*>& exits, std::size_t place) const {
    Value agreed;
    for (const Node* exit : exits) {
      const Value value = exit->operands[place];
      if (f_.is_undefined(value) && f_.type(value) != ir::Type::Pointer) continue;
      if (agreed && agreed != value) return {};
      agreed = value;
    }
    return agreed && (f_.is_constant(agreed) || !out_of_scope_[agreed.id]) ? agreed : Value{};
  }

  Function& f_;
  Values replacements_;
  std::vector<bool> out_of_scope_;
  std::vector<std::vector<const Node*>> exits_;
  IdMap<Value> converted_;  // The source of each conversion between integers.
  IdSet read_only_;         // The arrays that nothing writes.
  AvailableNodes available_;
  bool has_changed_ = false;
};

}  // namespace

bool simplify(Function& function) { return Simplifier(function).run(); }

}  // namespace gk::passes
