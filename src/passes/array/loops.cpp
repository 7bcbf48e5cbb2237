#include "passes/array/loops.h"

#include <algorithm>

namespace gk::array_passes {
namespace {

// A body this small is written twice, so that only the last of its rounds need a mask.
constexpr double kWorthUnmasking = 48;

class LoopWriter {
 public:
  LoopWriter(Builder& b, const Node& over, const Totals& totals, const Rounds& rounds)
      : b_(b),
        f_(b.function()),
        over_(over),
        totals_(totals),
        lane_(rounds.lane),
        minus_one_(rounds.minus_one) {}

  Values run(const Rounds& rounds, const Values& initial) {
    Values state = all_columns(rounds, initial);
    for (const Totals::Entry& entry : totals_.entries) {
      if (lane_ && !entry.is_shared && entry.node->op != Op::Scan)
        Totals::set_part(entry, state, across_warp(entry.op, Totals::part(entry, state)));
    }
    return state;
  }

 private:
  Values all_columns(const Rounds& rounds, const Values& initial) {
    const Value rows = over_.operands[0];
    const Value zero = i64(b_, 0);
    if (rounds.are_unrolled) {
      Values state = initial;
      for (std::int64_t i = 0; i < f_[rows].integer; ++i)
        state = round(i64(b_, i), zero, f_.boolean(true), state);
      return state;
    }
    if (f_.equals(over_.operands[1], 1))
      return column(rounds.first ? rounds.first : zero, rounds.end ? rounds.end : rows, zero,
                    initial);
    if (!rounds.first) {
      return count(b_, zero, over_.operands[1], i64(b_, 1), initial,
                   [&](Value j, const Values& state) { return column(zero, rows, j, state); });
    }
    const Value last = b_.apply(Op::FloorDiv, {b_.sub(rounds.end, i64(b_, 1)), rows});
    return count(b_, b_.apply(Op::FloorDiv, {rounds.first, rows}), b_.add(last, i64(b_, 1)),
                 i64(b_, 1), initial, [&](Value j, const Values& state) {
                   const Value top = b_.mul(j, rows);
                   return column(b_.apply(Op::Max, {b_.sub(rounds.first, top), zero}),
                                 b_.apply(Op::Min, {b_.sub(rounds.end, top), rows}), j, state);
                 });
  }

  Values column(Value first, Value end, Value j, const Values& initial) {
    const Value always = f_.boolean(true);
    if (!lane_) {
      return count(b_, first, end, i64(b_, 1), initial,
                   [&](Value i, const Values& state) { return round(i, j, always, state); });
    }
    const Value step = i64(b_, kWarpSize);
    if (yields(over_, Op::Scan)) {
      // A scan needs every lane, so those past the end repeat the last round to no effect.
      return count(b_, first, end, step, initial, [&](Value top, const Values& state) {
        const Value i = b_.add(top, lane_);
        return round(b_.apply(Op::Min, {i, b_.sub(end, i64(b_, 1))}), j, b_.less(i, end), state);
      });
    }
    const Round masked = [&](Value top, const Values& state) {
      const Value i = b_.add(top, lane_);
      return choose(
          b_, b_.less(i, end), [&] { return round(i, j, always, state); }, [&] { return state; });
    };
    if (round_cost(f_, over_) > kWorthUnmasking)
      return count(b_, first, end, step, initial, masked);
    const Value whole = b_.sub(end, b_.and_(b_.sub(end, first), i64(b_, kWarpSize - 1)));
    return masked(whole,
                  count(b_, first, whole, step, initial, [&](Value top, const Values& state) {
                    return round(b_.add(top, lane_), j, always, state);
                  }));
  }

  Values round(Value i, Value j, Value is_real_round, Values state) {
    Cloner cloner(f_, f_);
    cloner.set(over_.parameters[0], i);
    cloner.set(over_.parameters[1], j);
    for (const Node& node : over_.regions[0]) {
      if (node.op == Op::Exit) break;
      const Totals::Entry* entry = totals_.find(node);
      if (entry == nullptr) {
        const bool is_store = node.results.empty() && effects_of(node).acts;
        const auto copy = [&] { cloner.copy(b_, node); };
        is_store && !f_.is_constant(is_real_round) ? when(b_, is_real_round, copy) : copy();
        continue;
      }
      if (entry->is_shared) continue;
      Values in = cloner(node.operands);
      if (node.op == Op::Count) in.push_back(i64(b_, 1));
      if (node.op == Op::Scan) in.insert(in.begin(), f_.boolean(true));
      Values added =
          entry->op.single(b_, b_.and_(is_real_round, in[0]), {in.begin() + 1, in.end()});
      const bool spans_warp = lane_ && node.op == Op::Scan;
      if (spans_warp) added = along_warp(entry->op, added);
      const Operator op{entry->op.monoid, entry->op.type, minus_one_};
      const Values total = op.combine(b_, Totals::part(*entry, state), added);
      if (node.op == Op::Scan) cloner.set(node.result(), entry->op.result(b_, total));
      Totals::set_part(*entry, state, spans_warp ? shuffle(total, small(kWarpSize - 1)) : total);
    }
    return state;
  }

  Value small(int number) { return f_.integer(Type::Int32, number); }
  Value own_lane() { return b_.insert(Op::Lane, {}, Type::Int32).result(); }

  Values shuffle(Values state, Value source) {
    for (Value& number : state) {
      if (!f_.is_constant(number))
        number = b_.insert(Op::Shuffle, {number, source}, f_.type(number)).result();
    }
    return state;
  }

  Values across_warp(const Operator& op, Values state) {
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
      state =
          op.combine(b_, state, shuffle(state, b_.apply(Op::Xor, {own_lane(), small(distance)})));
    return shuffle(state, small(0));
  }

  Values along_warp(const Operator& op, Values state) {
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const Value source = b_.and_(b_.sub(own_lane(), small(distance)), small(kWarpSize - 1));
      state = select(b_, b_.less(own_lane(), small(distance)), state,
                     op.combine(b_, shuffle(state, source), state));
    }
    return state;
  }

  Builder& b_;
  Function& f_;
  const Node& over_;
  const Totals& totals_;
  const Value lane_;
  const Value minus_one_;
};

}  // namespace

Totals::Totals(Function& function, const Node& over) {
  std::map<Value, int> scans_behind;
  for (const Node& node : over.regions[0]) {
    int stage = 0;
    if (!scans_behind.empty()) {
      for (const Value value : free_values(function, node))
        stage = std::max(stage, scans_behind[value]);
    }
    const int after = stage + (node.op == Op::Scan ? 1 : 0);
    stages = std::max(stages, after + 1);
    for (const Value value : after > 0 ? node.results : Values{}) scans_behind[value] = after;
    if (node.op != Op::Scan && node.op != Op::Reduce && node.op != Op::Count) continue;

    const Operator op = Operator::of(function, node);
    const Values numbers = op.neutral(function);
    const auto twin = std::find_if(entries.begin(), entries.end(), [&](const Entry& other) {
      return share_state(*other.node, node);
    });
    const bool is_shared = twin != entries.end();
    entries.push_back(
        {&node, op, is_shared ? twin->first : neutral.size(), numbers.size(), is_shared, stage});
    if (!is_shared) neutral.insert(neutral.end(), numbers.begin(), numbers.end());
  }
}

const Totals::Entry* Totals::find(const Node& node) const {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const Entry& entry) { return entry.node == &node; });
  return found != entries.end() ? &*found : nullptr;
}

Values Totals::part(const Entry& entry, const Values& state) {
  const auto first = state.begin() + static_cast<std::ptrdiff_t>(entry.first);
  return {first, first + static_cast<std::ptrdiff_t>(entry.size)};
}

void Totals::set_part(const Entry& entry, Values& state, const Values& numbers) {
  std::copy(numbers.begin(), numbers.end(),
            state.begin() + static_cast<std::ptrdiff_t>(entry.first));
}

Values write_loops(Builder& b, const Node& over, const Totals& totals, const Rounds& rounds,
                   const Values& state) {
  return LoopWriter(b, over, totals, rounds).run(rounds, state);
}

void lower_over(Function& function, Region& region, Region::iterator over, const Rounds& rounds,
                Substitution& results) {
  results.apply(*over);
  Builder b(function, region, over);
  const Totals totals(function, *over);
  const Values state = write_loops(b, *over, totals, rounds, totals.neutral);
  for (const Totals::Entry& entry : totals.entries) {
    if (entry.node->op != Op::Scan)
      results.set(result_of(*over, *entry.node), entry.op.result(b, Totals::part(entry, state)));
  }
  region.erase(over);
}

Node& expand_filter(Function& function, Node& over, Region::iterator filter, Value array,
                    Substitution& results) {
  Region& body = over.regions[0];
  Builder b(function, body, filter);
  const Value keeps = filter->operands[0];
  // Filters with one condition share their count.
  auto scan = std::find_if(body.begin(), filter, [&](const Node& node) {
    return node.op == Op::Convert && node.operands[0] == keeps && node.role == Role::Counted;
  });
  if (scan == filter) {
    Node& one_more = b.insert(Op::Convert, {keeps}, Type::Int64);
    one_more.role = Role::Counted;
    b.insert(Op::Scan, one_more.results, Type::Int64).attribute = Monoid::Add;
    scan = std::prev(filter, 2);
  }
  const Value offset = b.sub((++scan)->result(), i64(b, 1));
  when(b, keeps, [&] { store_parts(b, array, offset, *filter); });
  results.set(remove_yield(over, filter), array);
  return *scan;
}

void expand_filters(Function& function, Region& region, Region::iterator over,
                    Substitution& results) {
  Builder b(function, region, over);
  Region& body = over->regions[0];
  for (auto following = body.begin(); following != body.end();) {
    const auto node = following++;
    if (node->op != Op::Collect) continue;
    const Value room = b.mul(b.mul(over->operands[0], over->operands[1]),
                             i64(b, static_cast<std::int64_t>(node->operands.size()) - 1));
    const Value array = make_array(b, Op::New, function.type(node->operands[1]), {room}).result();
    expand_filter(function, *over, node, array, results);
  }
}

void expand_offsets(Function& function) {
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    if (node->op != Op::Offset) return;
    const Values in = node->operands;
    node->operands = {in[0], Builder(function, region, node).mul(in[1], in[2])};
    node->become(Op::Add);
  });
}

}  // namespace gk::array_passes
