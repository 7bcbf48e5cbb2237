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
  grouping.accumulators.push_back({{&histogram}, op, grouping.neutral.size(), neutral.size(), {}});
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
    if (is_new) groupings.emplace_back().bins = node.operands[1];
    add_histogram(function, groupings[place->second], node);
  }
  for (Grouping& grouping : groupings) {
    for (Accumulator& accumulator : grouping.accumulators) {
      if (function.equals(accumulator.histograms[0]->operands[3], 1) &&
          have_one_condition(grouping))
        accumulator.constant = function.number(accumulator.op.type, 1);
    }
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

Grouping::Item Grouping::item(Builder& b, Cloner& cloner, Value is_in_range) const {
  Item item{b.function().boolean(false), {}, {}};
  const bool are_alike = have_one_condition(*this);
  for (const Accumulator& accumulator : accumulators) {
    const Values in = cloner(accumulator.histograms[0]->operands);
    const Value value = b.convert(in[3], accumulator.op.type);
    item.has_bin = b.or_(item.has_bin, in[0]);
    item.bin = in[2];
    item.values.push_back(are_alike ? value : b.select(in[0], value, neutral[accumulator.first]));
  }
  item.has_bin = b.and_(item.has_bin, is_in_range);
  item.bin = b.select(item.has_bin, item.bin, i64(b, 0));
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
      b.store(totals.at(histogram), bin,
              total_of(b, *histogram, histogram->get<Monoid>(), accumulator.numbers_of(state)));
    }
  }
}

void Grouping::clear_totals(Builder& b, int site) const {
  ParallelForBuilder each(b, bins, i64(b, 1), site);
  store_totals(b, each.row(), neutral);
  each.finish();
}

Value total_of(Builder& b, const Node& histogram, Monoid monoid, const Values& numbers) {
  const Type type = Operator::of(b.function(), histogram).type;
  return b.convert(Operator{monoid, type}.result(b, numbers), type);
}

}  // namespace gk::array_passes
