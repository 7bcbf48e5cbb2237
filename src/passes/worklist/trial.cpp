#include "passes/worklist/trial.h"

#include "ir/structured.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// Turns whatever a trial must not do into an exit from the loop, with no operands.
class EffectRemover {
 public:
  EffectRemover(Function& function, int label) : f_(function), label_(label) {}

  void remove_from(Region& region) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      Builder b(f_, region, node);
      if (node->op == Op::Check || node->op == Op::Warn) {
        stop_if(b, node->op == Op::Check ? b.not_(node->operands[0]) : node->operands[0]);
        node = std::prev(region.erase(node));
      } else if (node->op == Op::If || node->op == Op::Block) {
        if (enter(*node)) continue;
        region.erase(std::next(node), region.end());
      } else if (!keep(b, *node)) {
        b.exit(label_);
        region.erase(node, region.end());
        return;
      }
    }
  }

 private:
  void stop_if(Builder& b, Value condition) const {
    when(b, condition, [&] { b.exit(label_); });
  }

  // Returns whether control can still go on to the following node.
  bool enter(Node& construct) {
    is_left_[construct.label] = false;
    for (Region& region : construct.regions) remove_from(region);
    if (!is_left_[construct.label]) construct.results.clear();
    return is_left_[construct.label];
  }

  // An inner loop is not kept, as it might never end from a wrong guess. Nor is what depends on the
  // thread that runs it.
  bool keep(Builder& b, const Node& node) {
    if (node.op == Op::Geometry || node.op == Op::Lane) return false;
    if (node.op == Op::Table) tables_.insert(node.result());
    if (node.op == Op::Load) return tables_.count(node.operands[0]) != 0 || guard_load(b, node);
    if (node.op != Op::Exit) return is_pure(node.op) || node.op == Op::Next;
    const auto inner = is_left_.find(node.label);
    return inner != is_left_.end() && (inner->second = true);
  }

  // The front end leaves out a check that earlier iterations imply, but a trial cannot.
  bool guard_load(Builder& b, const Node& load) const {
    for (const Parameter& parameter : f_.parameters) {
      if (parameter.value != load.operands[0] || !parameter.length) continue;
      const Value subscript = b.add(load.operands[1], i64(b, 1));
      stop_if(b, b.not_(b.apply(Op::Within, {subscript, parameter.length})));
      return true;
    }
    return false;
  }

  Function& f_;
  const int label_;
  std::map<int, bool> is_left_;  // By the label of each construct within the loop.
  std::set<Value> tables_;
};

// Recognises an accumulator: a parameter whose next value comes from it only through additions,
// subtractions and the joins of branches. The values on those paths are its partial sums.
class Accumulator {
 public:
  Accumulator(Function& function, Node& loop, std::size_t place)
      : f_(function), loop_(loop), partial_({loop.parameters[place]}) {
    walk(loop, [&](Node& node) {
      for (const Value value : node.results) definitions_[value] = &node;
      if (node.op == Op::Exit) exits_[node.label].push_back(&node);
    });
    const Value last = loop.regions[0].back().operands[place];
    if (is_partial(last)) trace(last);
  }

  // Fills in `variable`, and gives the addends as they are at the end of the iteration.
  Values describe(Trial::Carried& variable) {
    if (terms_.empty()) return {};
    variable.is_read = contains(loop_, [&](const Node& node) { return reads(node); });
    Values addends;
    for (const Node* term : terms_) {
      variable.terms.push_back({term->op, partial_.count(term->operands[0]) != 0});
      std::map<Value, Value> found;
      addends.push_back(addend_in(last_, *term, found));
    }
    return addends;
  }

 private:
  static bool is_addition(const Node& node) { return node.op == Op::Add || node.op == Op::Sub; }

  Value partial_operand(const Node& term) const {
    return term.operands[partial_.count(term.operands[0]) != 0 ? 0 : 1];
  }

  // The partial sums from which this one is made, if it is one.
  Values sources(Value value) {
    const auto found = definitions_.find(value);
    if (found == definitions_.end()) return {};
    const Node& node = *found->second;
    if (is_addition(node)) {
      if (is_partial(node.operands[0])) return {node.operands[0]};
      return node.op == Op::Add && is_partial(node.operands[1]) ? Values{node.operands[1]}
                                                                : Values{};
    }
    if (!is_construct(node.op)) return {};
    Values joined;
    const auto k = std::find(node.results.begin(), node.results.end(), value);
    for (const Node* exit : exits_[node.label]) {
      if (!is_partial(joined.emplace_back(exit->operands[k - node.results.begin()]))) return {};
    }
    return joined;
  }

  bool is_partial(Value value) {
    if (partial_.count(value) == 0 && tested_.insert(value).second && !sources(value).empty())
      partial_.insert(value);
    return partial_.count(value) != 0;
  }

  // Lists the terms that lead to this partial sum, each after those that lead to it.
  void trace(Value value) {
    if (!traced_.insert(value).second) return;
    for (const Value source : sources(value)) trace(source);
    const auto found = definitions_.find(value);
    if (found != definitions_.end() && is_addition(*found->second)) terms_.push_back(found->second);
    last_ = value;
  }

  bool reads(const Node& node) const {
    const bool is_term = std::count(terms_.begin(), terms_.end(), &node) != 0;
    const auto is_traced = [&](Value value) { return traced_.count(value) != 0; };
    const auto uses = std::count_if(node.operands.begin(), node.operands.end(), is_traced);
    if (is_term || node.op == Op::Next) return uses > 1;
    if (node.op != Op::Exit || uses == 0) return uses > 0;
    const auto is_target = [&](const auto& entry) {
      return entry.second->label == node.label && is_traced(entry.first);
    };
    return uses > std::count_if(definitions_.begin(), definitions_.end(), is_target);
  }

  // What `term` has added to this partial sum. Joins gain a result to pass that on.
  Value addend_in(Value value, const Node& term, std::map<Value, Value>& found) {
    if (const auto known = found.find(value); known != found.end()) return known->second;
    const Type type = f_.type(value);
    // Adding -0, or subtracting 0, leaves even the sign of a zero as it is.
    if (definitions_.count(value) == 0)
      return is_real(type) && term.op == Op::Add ? f_.real(type, -0.0) : f_.number(type, 0);
    Node& node = *definitions_.at(value);
    if (&node == &term) return node.operands[partial_operand(node) == node.operands[0] ? 1 : 0];
    if (is_addition(node)) return found[value] = addend_in(partial_operand(node), term, found);
    const Values joined = sources(value);
    for (std::size_t k = 0; k < joined.size(); ++k) {
      const Value addend = addend_in(joined[k], term, found);
      exits_[node.label][k]->operands.push_back(addend);
    }
    return found[value] = node.results.emplace_back(f_.add_value(type));
  }

  Function& f_;
  const Node& loop_;
  std::map<Value, Node*> definitions_;
  std::map<int, std::vector<Node*>> exits_;  // By label.
  std::set<Value> partial_;
  std::set<Value> tested_;  // By is_partial().
  std::set<Value> traced_;  // The partial sums that lead to the last.
  Value last_;
  std::vector<const Node*> terms_;
};

}  // namespace

Value Trial::Term::apply(Builder& b, Value variable, Value addend) const {
  return variable_is_first ? b.apply(op, {variable, addend}) : b.apply(op, {addend, variable});
}

Trial::Trial(Function& f, const Node& loop) : code_(clone(f, loop)) {
  code_.operands.clear();
  code_.results.clear();
  Region& body = code_.regions[0];
  EffectRemover(f, code_.label).remove_from(body);
  can_finish_ = body.back().op == Op::Next;
  if (!can_finish_) return;

  Values finished = {f.boolean(false)};
  for (std::size_t k = 1; k < code_.parameters.size(); ++k) {
    Carried& variable = carried_.emplace_back(Carried{f.type(code_.parameters[k]), {}});
    Values given = Accumulator(f, code_, k).describe(variable);
    if (given.empty()) given = {body.back().operands[k]};
    finished.insert(finished.end(), given.begin(), given.end());
  }
  Values stopped = {f.boolean(true)};
  for (std::size_t k = 1; k < finished.size(); ++k)
    stopped.push_back(f.number(f.type(finished[k]), 0));
  walk(code_, [&](Node& node) {
    if (node.op == Op::Exit && node.label == code_.label) node.operands = stopped;
  });
  body.pop_back();
  Builder(f, body).exit(code_.label, finished);
  code_.become(Op::Block);
  code_.site = 0;
  code_.results = values_like(f, finished);
}

Trial::Outcome Trial::run(Builder& b, Value position, const Values& state,
                          Substitution known) const {
  Node& copy = b.insert(Op::Block, {}) = clone(b.function(), code_);
  const Values parameters = std::exchange(copy.parameters, {});
  known.set(parameters[0], position);
  for (std::size_t k = 0; k < state.size(); ++k) known.set(parameters[k + 1], state[k]);
  known.apply(copy);

  Outcome outcome{copy.results[0], {}};
  auto result = copy.results.begin() + 1;
  for (const Carried& variable : carried_) {
    const auto width = std::max<std::ptrdiff_t>(1, variable.terms.end() - variable.terms.begin());
    outcome.values.emplace_back(result, result + width);
    result += width;
  }
  return outcome;
}

}  // namespace gk::passes::worklist
