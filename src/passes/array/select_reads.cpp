// Copy elimination at joins. A join owns its array, so choosing one that is still needed copies it.
// If the choice is only read, the join gives the number of the array instead, and each read
// selects.
//
//   %y = if %c { exit (move_or_copy %a) }          %k = if %c { exit 1 } else { exit 2 }
//        else { exit (move_or_copy %b) }     =>    %x = if (eq %k, 1) { exit (index %a, %i) }
//   %x = index %y, %i                                   else { exit (index %b, %i) }
//
// No two buffers come to alias. Outside loops, one copy is cheaper than a branch at every read.
#include "analysis/def_use.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// Each read has a branch for each.
constexpr std::size_t kMaxChoices = 16;

class ReadSelector {
 public:
  explicit ReadSelector(Function& function) : f_(function), def_use_(function) {}

  bool run() {
    survey(f_.body);
    while (reject_joins()) {
    }
    if (joins_.empty()) return false;
    rewrite();
    return true;
  }

 private:
  // A use of an array that is not an `index`.
  struct Use {
    int position;
    Value* operand;
    Value receiver;  // The join to which it is passed, if any.
  };

  struct Join {
    Values sources;
    Values choices;  // The sources, looking through other joins.
  };

  Value original(Value array) const {
    while (const Node* copy = def_use_.definition(array, Op::MoveOrCopy)) array = copy->operands[0];
    return array;
  }

  Value receiver_of(const Node& node, std::size_t operand) const {
    if (node.op == Op::Exit) return constructs_.at(node.label)->results[operand];
    if (node.op == Op::Next) return loops_.back()->parameters[operand];
    return node.op == Op::Loop ? node.parameters[operand] : Value{};
  }

  void survey(Node& node) {
    const int position = ++position_;
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      if (f_.type(node.operands[k]) != Type::Pointer || node.op == Op::MoveOrCopy) continue;
      const Value array = original(node.operands[k]);
      last_uses_[array] = position;
      if (node.op != Op::Index)
        uses_[array].push_back({position, &node.operands[k], receiver_of(node, k)});
    }
    const bool repeats = node.op == Op::Loop || node.op == Op::ParallelFor;
    const bool is_join =
        node.op == Op::Loop || (!loops_.empty() && (node.op == Op::If || node.op == Op::Block));
    for (const Values* values : {&node.parameters, &node.results}) {
      for (const Value value : *values) {
        if (f_.type(value) != Type::Pointer) continue;
        starts_[value] = position;
        if (is_join && f_[value].array.kind == ArrayKind::Array)
          joins_[value].sources = def_use_.sources(value);
      }
    }
    if (node.regions.empty()) return;
    constructs_[node.label] = &node;
    if (repeats) loops_.push_back(&node);
    for (Region& region : node.regions) {
      for (Node& inner : region) survey(inner);
    }
    if (!repeats) return;
    loops_.pop_back();
    // An array from outside that one iteration uses is needed by the next.
    for (auto& [array, last] : last_uses_) {
      if (last > position && starts_[array] < position) last = position_;
    }
  }

  Values choices_of(Value join) const {
    Values choices;
    std::set<Value> seen;
    for (Values pending = {join}; !pending.empty();) {
      const Value array = original(pending.back());
      pending.pop_back();
      if (f_.is_undefined(array) || !seen.insert(array).second) continue;
      if (const auto found = joins_.find(array); found != joins_.end()) {
        pending.insert(pending.end(), found->second.sources.begin(), found->second.sources.end());
      } else {
        choices.push_back(array);
      }
    }
    return choices;
  }

  // Whether the array has a use between these positions that may take its memory.
  bool is_taken(Value array, int first, int last) {
    const std::vector<Use>& uses = uses_[array];
    return std::any_of(uses.begin(), uses.end(), [&](const Use& use) {
      return first <= use.position && use.position <= last && joins_.count(use.receiver) == 0;
    });
  }

  bool can_select(Value join, Values& choices) {
    if (is_taken(join, 0, position_)) return false;
    choices = choices_of(join);
    const auto lasts = [&](Value array) {
      return starts_[array] < starts_[join] && !is_taken(array, starts_[join], last_uses_[join]);
    };
    return !choices.empty() && choices.size() <= kMaxChoices &&
           std::all_of(choices.begin(), choices.end(), lasts);
  }

  bool reject_joins() {
    const std::size_t before = joins_.size();
    for (auto join = joins_.begin(); join != joins_.end();)
      join = can_select(join->first, join->second.choices) ? std::next(join) : joins_.erase(join);
    return joins_.size() < before;
  }

  Value number_of(Value array) {
    if (joins_.count(array) != 0) return array;
    return f_.integer(Type::Int32, numbers_.try_emplace(array, numbers_.size()).first->second);
  }

  Value read(Builder& b, const Node& node, Value join, std::size_t choice) {
    const Values& choices = joins_.at(join).choices;
    const auto from_choice = [&] {
      Node& copy = b.insert(Op::Index, {choices[choice], node.operands[1]}, f_.type(node.result()));
      copy.site = node.site;
      return copy.results;
    };
    if (choice + 1 == choices.size()) return from_choice()[0];
    return choose(b, b.equal(join, number_of(choices[choice])), from_choice,
                  [&] { return Values{read(b, node, join, choice + 1)}; })[0];
  }

  void rewrite() {
    std::vector<std::pair<Region*, Region::iterator>> reads;
    std::vector<std::pair<Region*, Region::iterator>> copies;
    for_each_node(f_.body, [&](Region& region, Region::iterator node) {
      if (node->op != Op::Index && node->op != Op::MoveOrCopy) return;
      if (joins_.count(original(node->operands[0])) != 0)
        (node->op == Op::Index ? reads : copies).emplace_back(&region, node);
    });
    for (const auto& [array, uses] : uses_) {
      for (const Use& use : uses) {
        if (joins_.count(use.receiver) != 0) *use.operand = number_of(array);
      }
    }
    for (const auto& entry : joins_) {
      f_[entry.first].type = Type::Int32;
      f_[entry.first].array = {};
    }
    Substitution selected;
    for (const auto& [region, node] : reads) {
      Builder b(f_, *region, node);
      selected.set(node->result(), read(b, *node, original(node->operands[0]), 0));
      region->erase(node);
    }
    for (const auto& [region, node] : copies) region->erase(node);
    selected.apply(f_.body);
  }

  Function& f_;
  const passes::DefUse def_use_;
  int position_ = 0;                       // Of a node, in program order.
  std::map<int, const Node*> constructs_;  // By label.
  std::vector<const Node*> loops_;         // Those around the node in hand.
  std::map<Value, int> starts_;            // The position of each array's definition.
  std::map<Value, int> last_uses_;
  std::map<Value, std::vector<Use>> uses_;
  std::map<Value, Join> joins_;  // Those that may yet give a number.
  std::map<Value, std::int64_t> numbers_;
};

}  // namespace

bool select_reads(Function& function) { return ReadSelector(function).run(); }

}  // namespace gk::array_passes
