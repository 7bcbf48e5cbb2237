// Lowers R's atomic operations on integers, which keep NA, to the machine's, for a GPU. Under
// contention those are far faster than a loop of compare-and-swap.
//
//   %old = atomic add keeping_na %p, %i, %v    =>    %old = atomic add %p, %i, %v
//                                                    if (%old is NA, or the sum overflows)
//                                                      atomic exchange %p, %i, NA
//
// Any operation after the last such exchange finds the NA too, so the element ends as NA. Until
// then other threads may be given a number as the old value. So a kernel that uses the old values
// of additions fails there. The other operations keep their loops only if an element may become NA
// during the launch and a thread could tell.
#include <limits>
#include <set>

#include "analysis/range_analysis.h"
#include "ir/rewrite.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

bool is_checked_addition(const Node& node) {
  return node.op == Op::Atomic && node.get<AtomicAccess>().failure_site != 0;
}

Value stored_na(Function& f, Type type) {
  return f.integer(type, type == Type::Int32 ? std::numeric_limits<std::int32_t>::min()
                                             : std::numeric_limits<std::int64_t>::min());
}

// Gives the old value.
Value add(Builder& b, const Node& node, bool are_old_values_used) {
  Function& f = b.function();
  const Type type = f.type(node.result());
  const Value value = node.operands[2];
  const Value na = stored_na(f, type);
  const auto apply = [&](Atomic kind, const Values& values) {
    return atomic(b, kind, type, node.operands[0], node.operands[1], values);
  };
  const auto becomes_na = [&](Value old) {
    return b.or_(b.equal(old, na), b.apply(Op::AddOverflows, {old, value}));
  };
  const auto warn = [&](Value old) {
    b.warn(b.not_(b.equal(old, na)), Warning::IntegerOverflow, node.site);
  };
  const auto add_and_mend = [&] {
    const Value old = apply(Atomic::Add, {value});
    when(b, becomes_na(old), [&] {
      apply(Atomic::Exchange, {na});
      warn(old);
      if (are_old_values_used) b.fail(node.get<AtomicAccess>().failure_site);
    });
    return Values{old};
  };
  // An NA that can be foreseen is stored as it is, with no number in between.
  const auto add_number = [&] {
    const Value seen = apply(Atomic::Read, {});
    const auto store_na = [&] {
      const Value found = apply(Atomic::CompareAndSwap, {seen, na});
      when(b, b.equal(found, seen), [&] { warn(seen); });
      return Values{b.or_(b.equal(found, seen), b.equal(found, na)), found};
    };
    const Values tried =
        choose(b, becomes_na(seen), store_na, [&] { return Values{f.boolean(false), seen}; });
    return choose(b, tried[0], [&] { return Values{tried[1]}; }, add_and_mend);
  };
  return choose(
      b, b.equal(value, na), [&] { return Values{apply(Atomic::Exchange, {na})}; }, add_number)[0];
}

// The operation that an atomic applies, if the machine's would lose an NA and cannot overflow.
std::optional<Op> operation_of(const Node& node) {
  if (node.op != Op::Atomic || node.site == 0) return std::nullopt;
  switch (node.get<AtomicAccess>().kind) {
    case Atomic::Max:
      return Op::Max;
    case Atomic::And:
      return Op::And;
    case Atomic::Or:
      return Op::Or;
    case Atomic::Xor:
      return Op::Xor;
    default:
      return std::nullopt;
  }
}

// Gives the old value. If it `may_meet_na` that it has not read beforehand, it restores that NA.
Value combine(Builder& b, const Node& node, Op operation, bool may_meet_na) {
  Function& f = b.function();
  const Type type = f.type(node.result());
  const Value value = node.operands[2];
  const Value na = stored_na(f, type);
  const auto apply = [&](Atomic kind, const Values& values) {
    return atomic(b, kind, type, node.operands[0], node.operands[1], values);
  };
  const auto update = [&] {
    const Value old = apply(node.get<AtomicAccess>().kind, {value});
    if (may_meet_na) {
      when(b, b.or_(b.equal(old, na), b.equal(value, na)), [&] { apply(Atomic::Exchange, {na}); });
    }
    return old;
  };
  if (operation == Op::Xor) return update();
  // Threads that would change nothing need not queue for the element.
  const Value seen = apply(Atomic::Read, {});
  const Value stays =
      b.and_(b.equal(b.apply(operation, {seen, value}), seen), b.not_(b.equal(value, na)));
  return choose(b, b.not_(b.or_(stays, b.equal(seen, na))), update, seen);
}

// Whether an atomic may turn a number into NA, given the range of its last operand.
bool may_make_na(const Node& node, const Range& value, double na) {
  switch (node.get<AtomicAccess>().kind) {
    case Atomic::Read:
      return false;
    case Atomic::Min:
    case Atomic::Max:
    case Atomic::Or:
      return value.low <= na;
    case Atomic::And:
      return value.low < 0;
    default:
      return true;
  }
}

// Pointers, which stand for any array that they may lead to.
class ArraySet {
 public:
  explicit ArraySet(const Function& function) {
    for (const Parameter& parameter : function.parameters) {
      if (!parameter.may_alias) distinct_.insert(parameter.value);
    }
    walk(function.body, [&](const Node& node) {
      if (node.op == Op::Allocate) distinct_.insert(node.result());
    });
  }

  void insert(Value pointer) { members_.insert(pointer); }

  bool may_include(Value pointer) const {
    return std::any_of(members_.begin(), members_.end(), [&](Value other) {
      return other == pointer || distinct_.count(other) == 0 || distinct_.count(pointer) == 0;
    });
  }

 private:
  std::set<Value> distinct_;  // Pointers of which no two lead to one array.
  std::set<Value> members_;
};

void expand_additions(Function& function, const std::vector<int>& uses) {
  std::set<Value> fetched_from;
  walk(function.body, [&](const Node& node) {
    if (is_checked_addition(node) && uses[node.result().id] > 0)
      fetched_from.insert(node.operands[0]);
  });
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (!is_checked_addition(*node)) return;
    // A function with no report would just end the thread.
    const bool may_fail = fetched_from.count(node->operands[0]) != 0 && !function.c_abi;
    Builder b(function, region, node);
    node->operands = {add(b, *node, may_fail)};
    node->become(Op::Convert);
  });
}

void expand_combinations(Function& function, const std::vector<int>& uses) {
  if (!contains(function.body, [](const Node& node) { return operation_of(node).has_value(); }))
    return;
  ArraySet gaining_na(function);
  // A thread could notice there that an NA is restored a moment late: it uses old values, or may
  // replace an NA with a number.
  ArraySet observed(function);
  analyse_ranges(function, [&](const Node& node, const std::vector<Range>& operands) {
    if (node.op != Op::Atomic) return;
    const Atomic kind = node.get<AtomicAccess>().kind;
    if (may_make_na(node, operands.back(), Range::all(function.type(node.result())).low))
      gaining_na.insert(node.operands[0]);
    if (uses[node.result().id] > 0 || kind == Atomic::Write || kind == Atomic::Exchange ||
        kind == Atomic::CompareAndSwap)
      observed.insert(node.operands[0]);
  });
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    const std::optional<Op> operation = operation_of(*node);
    if (!operation) return;
    const bool may_meet_na = gaining_na.may_include(node->operands[0]);
    if (may_meet_na && observed.may_include(node->operands[0])) return;
    Builder b(function, region, node);
    node->operands = {combine(b, *node, *operation, may_meet_na)};
    node->become(Op::Convert);
  });
}

}  // namespace

void expand_atomics(Function& function) {
  const std::vector<int> uses = count_uses(function);
  expand_combinations(function, uses);
  expand_additions(function, uses);
}

}  // namespace gk::passes
