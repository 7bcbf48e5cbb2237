#include "passes/array/loops.h"

#include <algorithm>

#include "analysis/cost.h"
#include "analysis/effects.h"

namespace gk::array_passes {
namespace {

// A body this small is written twice, so that only the last of its iterations need a mask. Its size
// is its work, and one more for each number that it carries.
constexpr double kWorthUnmasking = 48;

class LoopWriter {
 public:
  LoopWriter(Builder& b, const Node& loop, const Totals& totals, const Iterations& iterations)
      : b_(b),
        f_(b.function()),
        loop_(loop),
        totals_(totals),
        lane_(iterations.lane),
        lanes_(iterations.lanes),
        are_padded_(iterations.are_padded),
        minus_one_(iterations.minus_one) {}

  Values run(const Iterations& iterations, const Values& initial) {
    Values state = all_columns(iterations, initial);
    for (const Totals::Entry& entry : totals_.entries) {
      if (lane_ && !entry.is_shared && entry.node->op != Op::Scan)
        Totals::set_numbers(
            entry, state,
            across_warp(b_, combine(entry.op), Totals::numbers_of(entry, state), lanes_));
    }
    return state;
  }

 private:
  Values all_columns(const Iterations& iterations, const Values& initial) {
    const Value rows = loop_.operands[0];
    const Value zero = i64(b_, 0);
    if (iterations.are_unrolled) {
      Values state = initial;
      for (std::int64_t j = 0; j < f_[loop_.operands[1]].integer; ++j) {
        for (std::int64_t i = 0; i < f_[rows].integer; ++i)
          state = iteration(i64(b_, i), i64(b_, j), f_.boolean(true), state);
      }
      return state;
    }
    if (f_.equals(loop_.operands[1], 1))
      return column(iterations.first ? iterations.first : zero,
                    iterations.end ? iterations.end : rows, zero, initial);
    if (!iterations.first) {
      return count(b_, zero, loop_.operands[1], i64(b_, 1), initial,
                   [&](Value j, const Values& state) { return column(zero, rows, j, state); });
    }
    const Value last = b_.apply(Op::FloorDiv, {b_.sub(iterations.end, i64(b_, 1)), rows});
    return count(b_, b_.apply(Op::FloorDiv, {iterations.first, rows}), b_.add(last, i64(b_, 1)),
                 i64(b_, 1), initial, [&](Value j, const Values& state) {
                   const Value top = b_.mul(j, rows);
                   return column(b_.apply(Op::Max, {b_.sub(iterations.first, top), zero}),
                                 b_.apply(Op::Min, {b_.sub(iterations.end, top), rows}), j, state);
                 });
  }

  Values column(Value first, Value end, Value j, const Values& initial) {
    const Value always = f_.boolean(true);
    if (!lane_) {
      return count(b_, first, end, i64(b_, 1), initial,
                   [&](Value i, const Values& state) { return iteration(i, j, always, state); });
    }
    const Value step = i64(b_, lanes_.count);
    if (are_padded_ || yields(loop_, Op::Scan)) {
      // A scan needs every lane, so those past the end repeat the last iteration to no effect.
      return count(b_, first, end, step, initial, [&](Value top, const Values& state) {
        const Value i = b_.add(top, lane_);
        return iteration(b_.apply(Op::Min, {i, b_.sub(end, i64(b_, 1))}), j, b_.less(i, end),
                         state);
      });
    }
    const LoopBody masked = [&](Value top, const Values& state) {
      const Value i = b_.add(top, lane_);
      return choose(
          b_, b_.less(i, end), [&] { return iteration(i, j, always, state); },
          [&] { return state; });
    };
    if (passes::iteration_cost(f_, loop_) + static_cast<double>(initial.size()) > kWorthUnmasking)
      return count(b_, first, end, step, initial, masked);
    const Value full_end = b_.sub(end, b_.and_(b_.sub(end, first), i64(b_, lanes_.count - 1)));
    return masked(full_end,
                  count(b_, first, full_end, step, initial, [&](Value top, const Values& state) {
                    return iteration(b_.add(top, lane_), j, always, state);
                  }));
  }

  Values iteration(Value i, Value j, Value is_in_range, Values state) {
    Cloner cloner(f_, f_);
    cloner.set(loop_.parameters[0], i);
    cloner.set(loop_.parameters[1], j);
    for (const Node& node : loop_.regions[0]) {
      if (node.op == Op::Exit) break;
      const Totals::Entry* entry = totals_.find(node);
      if (entry == nullptr) {
        const bool is_store = node.results.empty() && passes::effects_of(node).acts;
        const auto copy = [&] { cloner.copy(b_, node); };
        is_store && !are_padded_ && !f_.is_constant(is_in_range) ? when(b_, is_in_range, copy)
                                                                 : copy();
        continue;
      }
      if (entry->is_shared) continue;
      if (const Value keeps = lane_ ? counted_by(node) : Value{}) {
        const Value earlier = Totals::numbers_of(*entry, state).front();
        const Votes votes = count_votes(b_, b_.and_(is_in_range, cloner(keeps)));
        cloner.set(node.result(), b_.add(earlier, votes.so_far));
        Totals::set_numbers(*entry, state, {b_.add(earlier, votes.total)});
        continue;
      }
      Values in = cloner(node.operands);
      if (node.op == Op::Count) in.push_back(i64(b_, 1));
      if (node.op == Op::Scan) in.insert(in.begin(), f_.boolean(true));
      Values added = entry->op.single(b_, b_.and_(is_in_range, in[0]), {in.begin() + 1, in.end()});
      const bool spans_warp = lane_ && node.op == Op::Scan;
      if (spans_warp) added = along_warp(b_, combine(entry->op), added);
      const Operator op{entry->op.monoid, entry->op.type, minus_one_};
      const Values total = op.combine(b_, Totals::numbers_of(*entry, state), added);
      if (node.op == Op::Scan) cloner.set(node.result(), entry->op.result(b_, total));
      Totals::set_numbers(*entry, state, spans_warp ? from_lane(b_, total, kWarpSize - 1) : total);
    }
    return state;
  }

  // The condition of a filter, if the node is its scan.
  Value counted_by(const Node& scan) const {
    if (scan.op != Op::Scan) return {};
    for (const Node& node : loop_.regions[0]) {
      if (node.role == Role::FilterCount && node.result() == scan.operands[0])
        return node.operands[0];
    }
    return {};
  }

  Combine combine(const Operator& op) {
    return [this, op](const Values& earlier, const Values& later) {
      return op.combine(b_, earlier, later);
    };
  }

  Builder& b_;
  Function& f_;
  const Node& loop_;
  const Totals& totals_;
  const Value lane_;
  const Lanes lanes_;
  const bool are_padded_;
  const Value minus_one_;
};

}  // namespace

Totals::Totals(Function& function, const Node& loop) {
  std::map<Value, int> scans_behind;
  for (const Node& node : loop.regions[0]) {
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
    const auto sharer = std::find_if(entries.begin(), entries.end(), [&](const Entry& other) {
      return share_state(*other.node, node);
    });
    const bool is_shared = sharer != entries.end();
    entries.push_back({&node, op, is_shared ? sharer->first : neutral.size(), numbers.size(),
                       is_shared, stage, node.op == Op::Scan});
    if (!is_shared) neutral.insert(neutral.end(), numbers.begin(), numbers.end());
  }
}

const Totals::Entry* Totals::find(const Node& node) const {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const Entry& entry) { return entry.node == &node; });
  return found != entries.end() ? &*found : nullptr;
}

Values Totals::numbers_of(const Entry& entry, const Values& state) {
  const auto first = state.begin() + static_cast<std::ptrdiff_t>(entry.first);
  return {first, first + static_cast<std::ptrdiff_t>(entry.size)};
}

void Totals::set_numbers(const Entry& entry, Values& state, const Values& numbers) {
  std::copy(numbers.begin(), numbers.end(),
            state.begin() + static_cast<std::ptrdiff_t>(entry.first));
}

Values write_loops(Builder& b, const Node& loop, const Totals& totals, const Iterations& iterations,
                   const Values& state) {
  return LoopWriter(b, loop, totals, iterations).run(iterations, state);
}

void set_results(Builder& b, const Node& loop, const Totals& totals, const Values& state,
                 Substitution& results) {
  for (const Totals::Entry& entry : totals.entries) {
    if (!entry.is_scan)
      results.set(result_of(loop, *entry.node),
                  entry.op.result(b, Totals::numbers_of(entry, state)));
  }
}

std::int64_t largest_inner_state(Function& function, const Node& nest) {
  std::size_t largest = 0;
  walk(nest, [&](const Node& node) {
    if (node.op == Op::ParallelFor && &node != &nest)
      largest = std::max(largest, Totals(function, node).neutral.size());
  });
  return static_cast<std::int64_t>(largest);
}

void lower_parallel_for(Function& function, Region& region, Region::iterator loop,
                        const Iterations& iterations, Substitution& results) {
  results.apply(*loop);
  Builder b(function, region, loop);
  const Totals totals(function, *loop);
  set_results(b, *loop, totals, write_loops(b, *loop, totals, iterations, totals.neutral), results);
  region.erase(loop);
}

Node& expand_filter(Function& function, Node& loop, Region::iterator filter, Value array,
                    Substitution& results) {
  Region& body = loop.regions[0];
  Builder b(function, body, filter);
  const Value keeps = filter->operands[0];
  // Filters with one condition share their count.
  auto scan = std::find_if(body.begin(), filter, [&](const Node& node) {
    return node.role == Role::FilterCount && node.operands[0] == keeps;
  });
  if (scan == filter) {
    Node& one_more = b.insert(Op::Convert, {keeps}, Type::Int64);
    one_more.role = Role::FilterCount;
    b.insert(Op::Scan, one_more.results, Type::Int64).attribute = Monoid::Add;
    scan = std::prev(filter, 2);
  }
  const Value offset = b.sub((++scan)->result(), i64(b, 1));
  when(b, keeps, [&] { store_collected(b, array, offset, *filter); });
  results.set(remove_yield(loop, filter), array);
  return *scan;
}

void expand_filters(Function& function, Region& region, Region::iterator loop,
                    Substitution& results) {
  Builder b(function, region, loop);
  Region& body = loop->regions[0];
  for (auto following = body.begin(); following != body.end();) {
    const auto node = following++;
    if (node->op != Op::Collect) continue;
    const Value capacity = b.mul(b.mul(loop->operands[0], loop->operands[1]),
                                 i64(b, static_cast<std::int64_t>(node->operands.size()) - 1));
    const Value array =
        make_array(b, Op::New, function.type(node->operands[1]), {capacity}).result();
    expand_filter(function, *loop, node, array, results);
  }
}

}  // namespace gk::array_passes
