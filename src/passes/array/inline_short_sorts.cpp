// In the serial loops of host code for the CPU, a few keys are sorted without a call of the
// library. Each key's place is the number of keys that come before it, which needs no branch.
//
//   %s = library sort %n, %x    =>    %s = if (%n <= 12) { for each %i: %s[rank %i] = %x[%i] }
//                                          else { library sort %n, %x }
#include <cmath>

#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

constexpr std::int64_t kFewKeys = 12;

// The keys in a stable order, or else their offsets.
Value sort_by_ranks(Builder& b, Type type, Value keys, Value length, bool gives_offsets) {
  const Value sorted =
      make_array(b, Op::New, gives_offsets ? Type::Int32 : type, {length}).result();
  // Even if a speculation has let a NaN through, each offset gets a place of its own.
  const auto ordered = [&](Value key) {
    return is_real(type) ? b.apply(Op::Min, {b.function().real(type, HUGE_VAL), key}) : key;
  };
  count(b, i64(b, 0), length, i64(b, 1), [&](Value i) {
    const Value given = b.load(type, keys, i);
    const Value key = ordered(given);
    const auto add_if_earlier = [&](Value j, const Values& rank) {
      const Value other = ordered(b.load(type, keys, j));
      const Value is_earlier =
          b.or_(b.less(other, key), b.and_(b.less_equal(other, key), b.less(j, i)));
      return Values{b.add(rank[0], b.convert(is_earlier, Type::Int64))};
    };
    const Value rank = count(b, i64(b, 0), length, i64(b, 1), {i64(b, 0)}, add_if_earlier)[0];
    b.store(sorted, rank, gives_offsets ? b.convert(i, Type::Int32) : given);
  });
  return sorted;
}

Value key_count(const Node& call) {
  return call.operands[call.get<Library>() == Library::Select ? 2 : 0];
}

Value sort_inline(Builder& b, const Node& call) {
  const Values& in = call.operands;
  const Library routine = call.get<Library>();
  const Value sorted =
      sort_by_ranks(b, call.element, in[1], key_count(call), routine == Library::Order);
  if (routine != Library::Select) return sorted;
  const Value chosen = make_array(b, Op::New, call.element, {in[0]}).result();
  count(b, i64(b, 0), in[0], i64(b, 1), [&](Value k) {
    b.store(chosen, k, b.load(call.element, sorted, b.load(Type::Int64, in[3], k)));
  });
  b.insert(Op::Free, {sorted});
  return chosen;
}

void inline_sorts_within(Function& f, Node& construct, bool in_loop, Substitution& same) {
  for (Region& region : construct.regions) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      if (node->op != Op::ParallelFor)
        inline_sorts_within(f, *node, in_loop || node->op == Op::Loop, same);
      if (!in_loop || node->op != Op::Library || node->get<Library>() == Library::Product) continue;
      Builder b(f, region, node);
      const Values sorted = choose(
          b, b.less_equal(key_count(*node), i64(b, kFewKeys)),
          [&] { return Values{sort_inline(b, *node)}; },
          [&] { return Cloner(f, f).copy(b, *node).results; });
      same.set(node->result(), sorted[0]);
      region.erase(node);
    }
  }
}

}  // namespace

void inline_short_sorts(Function& host) {
  Substitution same;
  inline_sorts_within(host, host.body, false, same);
  same.apply(host.body);
}

}  // namespace gk::array_passes
