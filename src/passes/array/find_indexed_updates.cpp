// Recognises the updates of indexed_updates.h.
#include <limits>
#include <map>

#include "passes/array/indexed_updates.h"

namespace gk::array_passes {
namespace {

class UpdateFinder {
 public:
  UpdateFinder(const Function& function, const passes::DefUse& def_use, const Node& loop)
      : f_(function), def_use_(def_use), loop_(loop) {
    enter(loop);
  }

  std::vector<IndexedUpdate> run(Value array) {
    std::vector<const Node*> accesses;
    std::copy_if(users_[array].begin(), users_[array].end(), std::back_inserter(accesses),
                 [](const Node* user) { return user->op != Op::Free; });
    const std::size_t step = accesses.size() == 1 ? 1 : 2;
    std::set<Value> seen;
    const Value length = length_of(array, seen);
    if (!length || inner_.count(length) != 0 || accesses.size() % step != 0) return {};
    std::vector<IndexedUpdate> updates;
    // Loads and stores must alternate, so that no store comes between another and its load.
    for (std::size_t k = 0; k < accesses.size(); k += step) {
      IndexedUpdate& update = updates.emplace_back();
      update.store = accesses[k + step - 1];
      update.length = length;
      if (update.store->op != Op::Store || !find_position(update)) return {};
      update.term = update.store->operands[2];
      if (step == 1 ? update.inner_loop != nullptr : !find_addition(*accesses[k], update))
        return {};
      update.only_counts = update.kind != Kind::Assign && inner_.count(update.term) == 0;
      const bool rounds = update.kind == Kind::Add || update.kind == Kind::Subtract;
      if (rounds && !f_.fast_math && !(update.only_counts && accesses.size() == step)) return {};
    }
    return updates;
  }

 private:
  using Kind = IndexedUpdate::Kind;

  struct Position {
    const Node* parent;
    const Region* region;
  };

  void enter(const Node& construct) {
    inner_.insert(construct.parameters.begin(), construct.parameters.end());
    for (const Region& region : construct.regions) {
      for (const Node& node : region) {
        positions_[&node] = {&construct, &region};
        inner_.insert(node.results.begin(), node.results.end());
        for (const Value operand : node.operands) users_[operand].push_back(&node);
        enter(node);
      }
    }
  }

  // An array that is written to was made by this function. Gives nothing if its length varies.
  Value length_of(Value array, std::set<Value>& seen) const {
    const Node* maker = def_use_.definition(array);
    seen.insert(array);
    if (maker == nullptr) return {};
    if (maker->op == Op::New || maker->op == Op::Library) return maker->operands[0];
    if (maker->op == Op::MoveOrCopy || maker->op == Op::Grow) return maker->operands.back();
    if (!is_construct(maker->op) || maker->op == Op::ParallelFor) return {};
    Value length;
    for (const Value source : def_use_.sources(array)) {
      if (seen.count(source) != 0) continue;
      const Value own = length_of(source, seen);
      if (!own || (length && own != length) || !is_in_scope(own)) return {};
      length = own;
    }
    return length;
  }

  bool is_in_scope(Value value) const {
    const Node* maker = def_use_.definition(value);
    const Region& top = f_.body.regions[0];
    return maker == nullptr || std::any_of(top.begin(), top.end(), [&](const Node& node) {
             return &node == maker && !is_construct(node.op);
           });
  }

  bool find_position(IndexedUpdate& update) {
    for (const Node* holder = positions_[update.store].parent; holder != &loop_;
         holder = positions_[holder].parent) {
      if (holder->op == Op::If || holder->op == Op::Block) {
        update.is_conditional = true;
        continue;
      }
      if (update.inner_loop != nullptr) return false;
      update.inner_loop = holder;
    }
    // If each round of the outer loop sweeps the same elements, the inner loop is the parallel one.
    std::set<Value> seen;
    return update.inner_loop == nullptr || update.inner_loop->op != Op::ParallelFor ||
           depends_on_counter(update.store->operands[1], seen);
  }

  bool depends_on_counter(Value value, std::set<Value>& seen) const {
    if (value == loop_.parameters[0]) return true;
    if (inner_.count(value) == 0 || !seen.insert(value).second) return false;
    const Node& maker = *def_use_.definition(value);
    if (is_construct(maker.op) &&
        !std::count(maker.parameters.begin(), maker.parameters.end(), value))
      return true;  // It may.
    return std::any_of(maker.operands.begin(), maker.operands.end(),
                       [&](Value operand) { return depends_on_counter(operand, seen); });
  }

  bool find_addition(const Node& load, IndexedUpdate& update) {
    if (load.op != Op::Load) return false;
    update.reading = {&load};
    const Node* old = &load;
    std::pair<Value, Value> counters;
    if (positions_[&load].region != positions_[update.store].region)
      old = follow_copy(load, update, counters);
    if (old == nullptr || !are_equal(load.operands[1], update.store->operands[1], counters))
      return false;
    const Type type = f_.type(old->result());
    const bool is_found = type == Type::Double ? find_real_addition(old->result(), update)
                                               : find_increment(old->result(), update);
    return is_found && is_closed(update);
  }

  // In `s[k, ] <- s[k, ] + x`, one inner loop copies the row and the next adds to the copy. Gives
  // the load from the copy, and the two loops' counters.
  const Node* follow_copy(const Node& load, IndexedUpdate& update,
                          std::pair<Value, Value>& counters) {
    const Node& first = *positions_[&load].parent;
    const Node& second = *positions_[update.store].parent;
    const std::vector<const Node*>& readers = users_[load.result()];
    if (first.op != Op::ParallelFor || second.op != Op::ParallelFor || &first == &loop_ ||
        first.operands != second.operands || readers.size() != 1 || readers[0]->op != Op::Store ||
        positions_[&first].region != positions_[&second].region)
      return nullptr;
    const Node* maker = def_use_.definition(readers[0]->operands[0], Op::New);
    if (positions_.count(maker) == 0) return nullptr;
    const std::vector<const Node*>& uses = users_[maker->result()];
    const auto is_own_element = [&](const Node* access, Op op, const Node& loop) {
      return access->op == op && positions_[access].parent == &loop &&
             access->operands[1] == loop.parameters[0];
    };
    if (uses.size() != 3 || !is_own_element(uses[0], Op::Store, first) ||
        !is_own_element(uses[1], Op::Load, second) || uses[2]->op != Op::Free)
      return nullptr;
    update.reading.push_back(maker);
    update.reading.insert(update.reading.end(), uses.begin(), uses.end());
    counters = {first.parameters[0], second.parameters[0]};
    return uses[1];
  }

  bool are_equal(Value x, Value y, const std::pair<Value, Value>& counters) const {
    if (x == y || std::pair(x, y) == counters) return true;
    const Node* first = def_use_.definition(x);
    const Node* second = def_use_.definition(y);
    return first != nullptr && second != nullptr && first->op == second->op &&
           (first->op == Op::Offset || first->op == Op::Add || first->op == Op::Sub) &&
           std::equal(first->operands.begin(), first->operands.end(), second->operands.begin(),
                      [&](Value a, Value b) { return are_equal(a, b, counters); });
  }

  bool find_real_addition(Value old, IndexedUpdate& update) const {
    const Node* sum = def_use_.definition(update.term);
    if (sum == nullptr || (sum->op != Op::Add && sum->op != Op::Sub)) return false;
    const bool is_swapped = sum->op == Op::Add && sum->operands[1] == old;
    update.kind = sum->op == Op::Add ? Kind::Add : Kind::Subtract;
    update.term = sum->operands[is_swapped ? 0 : 1];
    update.reading.push_back(sum);
    return sum->operands[is_swapped ? 1 : 0] == old && update.term != old;
  }

  // select(is_na | overflows & !is_na, NA, old + step), with a warning.
  bool find_increment(Value old, IndexedUpdate& update) {
    constexpr std::int64_t kNa = std::numeric_limits<std::int32_t>::min();
    const auto only_user = [&](Value value, Op op) -> const Node* {
      const std::vector<const Node*>& users = users_[value];
      const auto is_it = [&](const Node* user) { return user->op == op; };
      if (std::count_if(users.begin(), users.end(), is_it) != 1) return nullptr;
      return update.reading.emplace_back(*std::find_if(users.begin(), users.end(), is_it));
    };
    const auto then = [&](const Node* node, Op op) {
      return node != nullptr ? only_user(node->result(), op) : nullptr;
    };
    const auto other = [](const Node& node, Value operand) {
      return node.operands[node.operands[0] == operand ? 1 : 0];
    };
    const Node* sum = only_user(old, Op::Add);
    const Node* is_na = only_user(old, Op::Equal);
    const Node* is_known = then(is_na, Op::Not);
    const Node* overflows = only_user(old, Op::AddOverflows);
    const Node* is_lost = then(overflows, Op::And);
    const Node* gives_na = then(is_lost, Op::Or);
    const Node* result = then(gives_na, Op::Select);
    update.overflow_warning = then(is_lost, Op::Warn);
    if (sum == nullptr || is_known == nullptr || result == nullptr ||
        update.overflow_warning == nullptr || result->result() != update.term)
      return false;
    update.kind = Kind::Increment;
    update.term = other(*sum, old);
    return f_.type(old) == Type::Int32 && f_.is_constant(update.term) &&
           f_[update.term].integer > 0 && other(*overflows, old) == update.term &&
           f_.equals(other(*is_na, old), kNa) &&
           other(*is_lost, overflows->result()) == is_known->result() &&
           other(*gives_na, is_lost->result()) == is_na->result() &&
           f_.equals(result->operands[1], kNa) && result->operands[2] == sum->result();
  }

  // Whether nothing else depends on the old element.
  bool is_closed(const IndexedUpdate& update) {
    const auto is_part = [&](const Node* node) {
      return node == update.store ||
             std::count(update.reading.begin(), update.reading.end(), node) != 0;
    };
    return std::all_of(update.reading.begin(), update.reading.end(), [&](const Node* node) {
      if (node->op == Op::Warn) return positions_[node].region == positions_[update.store].region;
      if (node->results.empty()) return true;
      const std::vector<const Node*>& users = users_[node->result()];
      return std::all_of(users.begin(), users.end(), is_part);
    });
  }

  const Function& f_;
  const passes::DefUse& def_use_;
  const Node& loop_;
  std::map<const Node*, Position> positions_;        // Of the nodes in the loop.
  std::map<Value, std::vector<const Node*>> users_;  // In the loop, in order.
  std::set<Value> inner_;                            // What the loop defines.
};

}  // namespace

std::vector<IndexedUpdate> find_indexed_updates(const Function& function,
                                                const passes::DefUse& def_use, const Node& loop,
                                                Value array) {
  return UpdateFinder(function, def_use, loop).run(array);
}

}  // namespace gk::array_passes
