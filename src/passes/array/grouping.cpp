#include "passes/array/grouping.h"

#include <algorithm>

namespace gk::array_passes {
namespace {

void add_histogram(Function& f, Grouping& grouping, const Node& histogram) {
  for (Grouping::Accumulator& known : grouping.accumulators) {
    if (share_state(*known.histograms[0], histogram)) return known.histograms.push_back(&histogram);
  }
  Operator op = Operator::of(f, histogram);
  if (op.monoid == Monoid::Add && is_integer(op.type) && f.equals(histogram.operands[3], 1))
    op.type = Type::Int32;
  const Values neutral = op.neutral(f);
  grouping.accumulators.push_back({{&histogram}, op, grouping.neutral.size(), neutral.size()});
  grouping.neutral.insert(grouping.neutral.end(), neutral.begin(), neutral.end());
}

bool have_one_condition(const Grouping& grouping) {
  const Value first = grouping.accumulators[0].histograms[0]->operands[0];
  return std::all_of(grouping.accumulators.begin(), grouping.accumulators.end(),
                     [&](const Grouping::Accumulator& other) {
                       return other.histograms[0]->operands[0] == first;
                     });
}

}  // namespace

Values Grouping::Accumulator::numbers_of(const Values& state) const {
  const auto start = state.begin() + static_cast<std::ptrdiff_t>(first);
  return {start, start + static_cast<std::ptrdiff_t>(size)};
}

std::vector<Grouping> Grouping::all_in(Function& function, const Node& loop) {
  std::vector<Grouping> groupings;
  std::map<std::pair<Value, Value>, std::size_t> places;
  for (const Node& node : loop.regions[0]) {
    if (node.op != Op::Histogram) continue;
    const auto [place, is_new] =
        places.try_emplace({node.operands[1], node.operands[2]}, groupings.size());
    if (is_new) {
      groupings.emplace_back().loop = &loop;
      groupings.back().bins = node.operands[1];
    }
    add_histogram(function, groupings[place->second], node);
  }
  return groupings;
}

bool Grouping::is_exact() const {
  return std::all_of(accumulators.begin(), accumulators.end(), [](const Accumulator& one) {
    return one.op.monoid == Monoid::Min || one.op.monoid == Monoid::Max || is_integer(one.op.type);
  });
}

std::int64_t Grouping::state_bytes(const Function& function) const {
  std::int64_t bytes = 0;
  for (const Value number : neutral) bytes += size_in_bytes(function.type(number));
  return bytes;
}

Grouping::Item Grouping::run_iteration(Builder& b, Value iteration) const {
  Cloner cloner(b.function(), b.function());
  cloner.set(loop->parameters[0], iteration);
  cloner.set(loop->parameters[1], i64(b, 0));
  for (const Node& node : loop->regions[0]) {
    if (node.op != Op::Histogram && node.op != Op::Exit) cloner.copy(b, node);
  }
  Item item{b.function().boolean(false), {}, {}};
  const bool are_alike = have_one_condition(*this);
  for (const Accumulator& accumulator : accumulators) {
    const Values in = cloner(accumulator.histograms[0]->operands);
    const Value value = b.convert(in[3], accumulator.op.type);
    item.has_bin = b.or_(item.has_bin, in[0]);
    item.bin = in[2];
    item.values.push_back(are_alike ? value : b.select(in[0], value, neutral[accumulator.first]));
  }
  return item;
}

Values Grouping::single(const Values& values) const {
  Values state = neutral;
  for (std::size_t k = 0; k < values.size(); ++k) state[accumulators[k].first] = values[k];
  return state;
}

Values Grouping::combine(Builder& b, const Values& earlier, const Values& later) const {
  Values state;
  for (const Accumulator& accumulator : accumulators) {
    const Values numbers =
        accumulator.op.combine(b, accumulator.numbers_of(earlier), accumulator.numbers_of(later));
    state.insert(state.end(), numbers.begin(), numbers.end());
  }
  return state;
}

// A sum's state is a rounded sum and its error. The errors are small, so they are simply added.
Values Grouping::reduce(Builder& b, ParallelForBuilder& parts, const Values& state) const {
  const auto total = [&](Monoid monoid, Value term) {
    return parts.yield(Op::Reduce, {b.function().boolean(true), term}, b.function().type(term),
                       monoid);
  };
  Values totals;
  std::map<std::size_t, Value> residues;
  for (const Accumulator& accumulator : accumulators) {
    const Value term = b.convert(state[accumulator.first],
                                 Operator::of(b.function(), *accumulator.histograms[0]).type);
    const Monoid monoid = accumulator.op.monoid;
    if (monoid != Monoid::Sum && monoid != Monoid::Residue) {
      ensure(accumulator.size == 1, "a histogram adds or finds extremes");
      totals.push_back(total(monoid, term));
      continue;
    }
    totals.push_back(total(Monoid::Sum, term));
    residues[totals.size()] = total(Monoid::Residue, term);
    totals.push_back(total(Monoid::Add, state[accumulator.first + 1]));
  }
  parts.finish();
  for (const auto& [k, residue] : residues) totals[k] = b.add(totals[k], residue);
  return totals;
}

void Grouping::make_totals(Builder& b) {
  for (const Accumulator& accumulator : accumulators) {
    for (const Node* histogram : accumulator.histograms) {
      Node& array = make_array(b, Op::New, Operator::of(b.function(), *histogram).type, {bins});
      array.returned_as = histogram->returned_as;
      totals[histogram] = array.result();
    }
  }
}

void Grouping::store_totals(Builder& b, Value bin, const Values& state) const {
  for (const Accumulator& accumulator : accumulators) {
    for (const Node* histogram : accumulator.histograms) {
      b.store(totals.at(histogram), bin, total_of(b, *histogram, accumulator.numbers_of(state)));
    }
  }
}

Value total_of(Builder& b, const Node& histogram, const Values& numbers) {
  const Operator op = Operator::of(b.function(), histogram);
  return b.convert(op.result(b, numbers), op.type);
}

}  // namespace gk::array_passes
