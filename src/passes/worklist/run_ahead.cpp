#include "passes/worklist/run_ahead.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// A running minimum changes most often at the start, so a group bears this many useless steps.
constexpr int kPatience = 8;
// How many members' addends the leader loads at once.
constexpr int kBatch = 8;

bool is_real_sum(const Trial::Carried& variable) {
  return !variable.terms.empty() && is_real(variable.type);
}

std::size_t width_of(const Trial::Carried& variable) {
  return is_real_sum(variable) ? variable.terms.size() : 1;
}

Value differ(Builder& b, Value x, Value y) {
  const Type type = b.function().type(x);
  if (type == Type::Bool) return b.apply(Op::Xor, {x, y});
  if (!is_real(type)) return b.not_(b.equal(x, y));
  const Type bits = type == Type::Double ? Type::Int64 : Type::Int32;
  return differ(b, b.reinterpret(x, bits), b.reinterpret(y, bits));
}

// Each variable has a column, in which a member leaves the value that follows its iteration. One
// more has a bit for each variable that the iteration changed.
class Step {
 public:
  Step(Context& cx, Builder& b, const ThreadGroup& group, const Trial& trial, const Values& state)
      : cx_(cx), b_(b), group_(group), carried_(trial.carried()), state_(state) {
    for (const Trial::Carried& variable : carried_)
      columns_.push_back(columns_.back() + width_of(variable));
  }

  void publish(const Trial::Outcome& outcome, const Values& guesses) const {
    Value changes = cx_.f.integer(Type::Int32, 0);
    bool has_changes = false;
    std::vector<std::size_t> real_sums;
    for (std::size_t k = 0; k < carried_.size(); ++k) {
      const Values& given = outcome.values[k];
      if (is_real_sum(carried_[k])) {
        real_sums.push_back(k);
      } else if (!carried_[k].terms.empty()) {
        store(columns_[k], integer_sum(k, given));
      } else {
        store(columns_[k], given[0]);
        const Value is_new =
            b_.and_(b_.not_(outcome.has_stopped), differ(b_, given[0], guesses[k]));
        changes = b_.or_(changes, b_.select(is_new, bit(k), b_.like(changes, 0)));
        has_changes = true;
      }
    }
    if (has_changes) store(kChanges, changes);
    if (real_sums.empty()) {
      if (!carried_.empty()) group_.synchronise();
    } else if (group_.size() == kWarpSize) {
      sum_in_order(real_sums, outcome);
    } else {
      when(b_, b_.not_(sum_by_scan(real_sums, outcome)), [&] { sum_in_order(real_sums, outcome); });
    }
  }

  // The variables after so many of the step's iterations, if the guesses of those were right.
  Values after(Value iterations) const {
    const Value is_start = b_.equal(iterations, i64(b_, 0));
    Values values;
    for (std::size_t k = 0; k < carried_.size(); ++k) {
      const Value later =
          load_word(b_, carried_[k].type, cx_.column(columns_[k]), last(iterations));
      values.push_back(b_.select(is_start, state_[k], later));
    }
    return values;
  }

  Value is_wrong(const Values& guesses) const {
    const Values truth = after(group_.rank());
    Value wrong = cx_.f.boolean(false);
    for (std::size_t k = 0; k < carried_.size(); ++k) {
      if (carried_[k].is_read) wrong = b_.or_(wrong, differ(b_, guesses[k], truth[k]));
    }
    return wrong;
  }

  // For the next step, which begins `kept` iterations on. A value that the iteration before merely
  // passed on is likely to be stale, so the `known` one replaces it.
  Values guess(Value kept, const Values& known) const {
    const Value iterations =
        b_.apply(Op::Min, {b_.add(kept, group_.rank()), i64(b_, group_.size())});
    Values guesses = after(iterations);
    for (std::size_t k = 0; k < carried_.size(); ++k) {
      if (!carried_[k].terms.empty()) continue;
      const Value changes = load_word(b_, Type::Int32, cx_.column(kChanges), last(iterations));
      guesses[k] = b_.select(b_.equal(b_.and_(changes, bit(k)), bit(k)), guesses[k], known[k]);
    }
    return guesses;
  }

 private:
  static constexpr std::size_t kChanges = 0;

  Value bit(std::size_t k) const { return cx_.f.integer(Type::Int32, std::int64_t{1} << k); }

  void store(std::size_t column, Value value) const {
    store_word(b_, cx_.column(column), group_.thread(), value);
  }

  Value scan_before(std::size_t k, Value number) const {
    return group_.scan(number, "addends" + std::to_string(k)).before;
  }

  // The thread that ran the last of so many iterations.
  Value last(Value iterations) const {
    const Value rank = b_.apply(Op::Max, {b_.sub(iterations, i64(b_, 1)), i64(b_, 0)});
    return b_.add(group_.leader(), rank);
  }

  // In 64 bits, since part of a sum may overflow where the loop's own total does not.
  Value integer_sum(std::size_t k, Values addends) const {
    for (Value& addend : addends) addend = b_.convert(addend, Type::Int64);
    const Value own = add_terms(k, i64(b_, 0), addends);
    const Value start = b_.add(b_.convert(state_[k], Type::Int64), scan_before(k, own));
    return b_.convert(b_.add(start, own), carried_[k].type);
  }

  Value add_terms(std::size_t k, Value sum, const Values& addends) const {
    for (std::size_t j = 0; j < addends.size(); ++j)
      sum = carried_[k].terms[j].apply(b_, sum, addends[j]);
    return sum;
  }

  // While a sum keeps its exponent, rounding takes each addend to a multiple of the same unit, ties
  // aside, and such multiples add exactly in any order. So far into a long sum, a scan is likely to
  // give what each member starts from. Returns whether it did, which the members check.
  Value sum_by_scan(const std::vector<std::size_t>& sums, const Trial::Outcome& outcome) const {
    Values starts;
    for (const std::size_t k : sums) {
      const Value rounded = b_.sub(add_terms(k, state_[k], outcome.values[k]), state_[k]);
      starts.push_back(b_.add(state_[k], scan_before(k, rounded)));
      store(columns_[k], add_terms(k, starts.back(), outcome.values[k]));
    }
    group_.synchronise();
    const Values truth = after(group_.rank());
    Value wrong = cx_.f.boolean(false);
    for (std::size_t j = 0; j < sums.size(); ++j)
      wrong = b_.or_(wrong, differ(b_, starts[j], truth[sums[j]]));
    return b_.not_(group_.any(wrong));
  }

  // The members store their addends, and the leader replaces each one's first by the sum so far.
  void sum_in_order(const std::vector<std::size_t>& sums, const Trial::Outcome& outcome) const {
    for (const std::size_t k : sums) {
      for (std::size_t j = 0; j < outcome.values[k].size(); ++j)
        store(columns_[k] + j, outcome.values[k][j]);
    }
    group_.synchronise();
    when(b_, b_.equal(group_.rank(), i64(b_, 0)), [&] {
      for (const std::size_t k : sums) {
        count(b_, i64(b_, 0), i64(b_, group_.size()), i64(b_, kBatch), {state_[k]},
              [&](Value rank, const Values& sum) {
                return Values{add_batch(k, b_.add(group_.leader(), rank), sum[0])};
              });
      }
    });
    group_.synchronise();
  }

  // The loads come first, so that their latencies overlap.
  Value add_batch(std::size_t k, Value first_thread, Value sum) const {
    const auto thread = [&](int member) { return b_.add(first_thread, i64(b_, member)); };
    std::array<Values, kBatch> addends;
    for (int member = 0; member < kBatch; ++member) {
      for (std::size_t column = columns_[k]; column < columns_[k + 1]; ++column)
        addends[member].push_back(
            load_word(b_, carried_[k].type, cx_.column(column), thread(member)));
    }
    for (int member = 0; member < kBatch; ++member) {
      sum = add_terms(k, sum, addends[member]);
      store_word(b_, cx_.column(columns_[k]), thread(member), sum);
    }
    return sum;
  }

  Context& cx_;
  Builder& b_;
  const ThreadGroup& group_;
  const std::vector<Trial::Carried>& carried_;
  const Values& state_;
  std::vector<std::size_t> columns_{kChanges + 1};  // The first of each variable's.
};

}  // namespace

std::size_t columns_needed(const Trial& trial) {
  std::size_t columns = 1;
  for (const Trial::Carried& variable : trial.carried()) columns += width_of(variable);
  return columns;
}

Advance run_ahead(Context& cx, Builder& b, const ThreadGroup& group, const Trial& trial,
                  const Substitution& borrowed, const LoopState& start, Value price) {
  const auto size = static_cast<std::ptrdiff_t>(start.variables.size());
  const Values initial = joined({{start.position, i64(b, 0)}, start.variables, start.variables});
  const Values end = repeat(b, initial, [&](const Values& at, const LeaveIf& leave_if) {
    const Values state(at.begin() + 2, at.end() - size);
    const Values guesses(at.end() - size, at.end());
    const Trial::Outcome outcome = trial.run(b, b.add(at[0], group.rank()), guesses, borrowed);
    Step step(cx, b, group, trial, state);
    step.publish(outcome, guesses);
    const Value kept = group.first(b.or_(outcome.has_stopped, step.is_wrong(guesses)));
    const Values known = step.after(kept);
    const Values following = step.guess(kept, known);
    group.synchronise();

    const Value surplus = b.add(at[1], b.sub(kept, price));
    const Values reached = joined({{b.add(at[0], kept), surplus}, known});
    // The first member's guess is always right, so if nothing is kept its trial has stopped.
    const Value is_futile = b.less(surplus, b.mul(price, i64(b, -kPatience)));
    leave_if(b.or_(b.equal(kept, i64(b, 0)), is_futile), reached);
    return joined({reached, following});
  });
  return {{end[0], {end.begin() + 2, end.end()}}, end[1]};
}

}  // namespace gk::passes::worklist
