// Lowers R's atomic integer addition, which keeps NA, to the machine's, for a GPU. Under contention
// that is far faster than a loop of compare-and-swap.
//
//   %old = atomic add keeping_na %p, %i, %v    =>    %old = atomic add %p, %i, %v
//                                                    if (%old is NA, or the sum overflows)
//                                                      atomic exchange %p, %i, NA
//
// Any addition after the last such exchange finds the NA too, so the element ends as NA. Until then
// other threads may be given a number as the old value, so a kernel that uses old values fails.
#include <limits>
#include <set>

#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

bool keeps_na(const Node& node) {
  return node.op == Op::Atomic && node.get<AtomicAccess>().failure_site != 0;
}

// Gives the old value.
Value add(Builder& b, const Node& node, bool are_old_values_used) {
  Function& f = b.function();
  const Type type = f.type(node.result());
  const Value value = node.operands[2];
  const Value na = f.integer(type, type == Type::Int32 ? std::numeric_limits<std::int32_t>::min()
                                                       : std::numeric_limits<std::int64_t>::min());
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

}  // namespace

void expand_additions(Function& function) {
  const std::vector<int> uses = count_uses(function);
  std::set<Value> fetched_from;
  walk(function.body, [&](const Node& node) {
    if (keeps_na(node) && uses[node.result().id] > 0) fetched_from.insert(node.operands[0]);
  });
  walk(function.body, [&](Node& construct) {
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end(); ++node) {
        if (!keeps_na(*node)) continue;
        Builder b(function, region, node);
        // A function with no report would just end the thread.
        node->operands = {
            add(b, *node, fetched_from.count(node->operands[0]) != 0 && !function.c_abi)};
        node->become(Op::Convert);
      }
    }
  });
}

}  // namespace gk::passes
