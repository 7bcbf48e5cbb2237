#include <map>
#include <set>

#include "analysis/def_use.h"
#include "ir/builder.h"
#include "ir/fold.h"
#include "ir/interrupt.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

// Results and parameters that it replaces are left unused, for remove_dead_code.
class Simplifier {
 public:
  explicit Simplifier(Function& function)
      : f_(function),
        replacements_(function.value_count()),
        out_of_scope_(function.value_count()),
        exits_(function.label_count()) {
    for (const Parameter& parameter : f_.parameters) {
      if (parameter.read_only) steady_arrays_.insert(parameter.value);
    }
  }

  void run() { simplify_region(f_.body.regions[0], f_.body); }

 private:
  using Key = std::tuple<Op, Attribute, Type, Values>;
  using Table = std::map<Key, Value>;

  bool is_old(Value value) const { return value.id < static_cast<int>(replacements_.size()); }

  Value current(Value value) const {
    return is_old(value) && replacements_[value.id] ? replacements_[value.id] : value;
  }

  void simplify_region(Region& region, const Node& owner) {
    const std::size_t known = computed_.size();
    for (auto node = region.begin(); node != region.end();) {
      poll();
      for (Value& operand : node->operands) operand = current(operand);
      const auto following = std::next(node);
      const Values results = owner.op == Op::ParallelFor ? node->results : Values{};
      if (!simplify_node(region, node) && following != region.end()) {
        if (owner.op != Op::ParallelFor) {
          region.erase(following, region.end());
          break;
        }
        keep_going(region, std::prev(following), owner, results);
      }
      node = following;
    }
    for (; computed_.size() > known; computed_.pop_back()) table_.erase(computed_.back());
  }

  // An `over` with no rounds still has results, so its yields must outlive a certain failure.
  void keep_going(Region& region, Region::iterator last, const Node& over, const Values& results) {
    for (const Value result : results) replacements_[result.id] = f_.undefined(f_.type(result));
    Builder b(f_, region, last);
    Node& guard = b.construct(Op::If, {b.less(over.parameters[0], over.operands[0])});
    guard.regions[0].splice(guard.regions[0].end(), region, last);
    Builder(f_, guard.regions[1]).exit(guard.label);
  }

  // Returns whether control can go on to the following node.
  bool simplify_node(Region& region, Region::iterator node) {
    if (is_construct(node->op)) return simplify_construct(region, node);
    const bool is_steady = node->op == Op::Load && steady_arrays_.count(node->operands[0]) != 0;
    if ((is_pure(node->op) || is_steady) && is_redundant(*node)) {
      region.erase(node);
      return true;
    }
    if (node->op == Op::Check && f_.equals(node->operands[0], 0)) {
      node->op = Op::Fail;
      node->operands.erase(node->operands.begin());
    }
    if ((node->op == Op::Check && f_.equals(node->operands[0], 1)) ||
        (node->op == Op::Warn && f_.equals(node->operands[0], 0))) {
      region.erase(node);
      return true;
    }
    if (node->op == Op::Exit) exits_[node->label].push_back(&*node);
    return !is_jump(node->op);
  }

  // A conversion between integers keeps the number or leaves it unspecified, so a second conversion
  // can start from the first one's source.
  void skip_integer_conversion(Node& conversion) {
    Value& source = conversion.operands[0];
    if (const auto earlier = converted_.find(source); earlier != converted_.end())
      source = earlier->second;
    if (is_integer(f_.type(source)) && is_integer(f_.type(conversion.result())))
      converted_[conversion.result()] = source;
  }

  bool is_redundant(Node& node) {
    if (node.op == Op::Convert) skip_integer_conversion(node);
    const Type type = f_.type(node.result());
    Value same = fold(f_, node, type);
    if (!same) {
      const auto [entry, is_new] =
          table_.try_emplace({node.op, node.attribute, type, node.operands}, node.result());
      if (is_new) {
        computed_.push_back(entry);
        return false;
      }
      same = entry->second;
    }
    replacements_[node.result().id] = same;
    return true;
  }

  void replace_steady_parameters(const Node& loop) {
    const Node* next = next_of(loop);
    for (std::size_t k = 0; k < loop.parameters.size(); ++k) {
      const Value later = next == nullptr ? loop.operands[k] : current(next->operands[k]);
      if (later == loop.parameters[k] || later == loop.operands[k]) {
        replacements_[loop.parameters[k].id] = loop.operands[k];
      }
    }
  }

  bool simplify_construct(Region& region, Region::iterator node) {
    if (node->op == Op::If && f_.is_constant(node->operands[0])) {
      node->regions.erase(node->regions.begin() + (f_.equals(node->operands[0], 1) ? 1 : 0));
      node->op = Op::Block;
      node->operands.clear();
    }
    if (node->op == Op::Loop) replace_steady_parameters(*node);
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
      region.erase(node);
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
      if (f_.is_undefined(value)) continue;
      if (agreed && agreed != value) return {};
      agreed = value;
    }
    return agreed && (f_.is_constant(agreed) || !out_of_scope_[agreed.id]) ? agreed : Value{};
  }

  Function& f_;
  Values replacements_;
  std::vector<bool> out_of_scope_;
  std::vector<std::vector<const Node*>> exits_;
  std::map<Value, Value> converted_;  // The source of each conversion between integers.
  std::set<Value> steady_arrays_;
  Table table_;
  std::vector<Table::iterator> computed_;
};

}  // namespace

void simplify(Function& function) { Simplifier(function).run(); }

}  // namespace gk::passes
