// Private bins need no atomics, and give the same sums however many threads there are.
#include "passes/array/loops.h"
#include "passes/array/monoid.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

class Expansion {
 public:
  Expansion(Function& function, Region& region, Region::iterator over,
            std::optional<Placement> placement)
      : f_(function),
        b_(function, region, over),
        over_(*over),
        on_gpu_(placement == Placement::Gpu) {
    Value all_bins = i64(b_, 0);
    for (const Node& node : over_.regions[0]) {
      if (has_bins(node)) all_bins = b_.add(all_bins, node.operands[1]);
    }
    tasks_ = placement ? count_tasks(all_bins) : i64(b_, 1);
  }

  void run(Substitution& same) {
    for (const Node& node : over_.regions[0]) {
      if (!has_bins(node)) continue;
      const Value numbers = b_.mul(b_.mul(node.operands[1], tasks_), width(node));
      copies_[&node] = make_array(b_, Op::New, Operator::of(f_, node).type, {numbers}).result();
    }
    const auto fill = [&](Value task) {
      clear(task);
      const Value rounds = over_.operands[0];
      const Value share = b_.apply(Op::FloorDiv, {b_.add(rounds, b_.sub(tasks_, one())), tasks_});
      // Neighbouring threads of a GPU take neighbouring rounds.
      const Value first = on_gpu_ ? task : b_.mul(task, share);
      const Value end = on_gpu_ ? rounds : b_.apply(Op::Min, {b_.add(first, share), rounds});
      count(b_, first, end, on_gpu_ ? tasks_ : one(), [&](Value round) { add_round(task, round); });
    };
    if (f_.equals(tasks_, 1)) {
      fill(i64(b_, 0));
    } else {
      ParallelForBuilder sweep(b_, tasks_, one(), over_.site);
      sweep.node().role = Role::Tasks;
      sweep.node().attribute = over_.attribute;
      fill(sweep.row());
      sweep.finish();
    }
    for (const Node& node : over_.regions[0]) {
      if (node.op == Op::Histogram) same.set(result_of(over_, node), combine(node));
    }
    for (const Node& node : over_.regions[0]) {
      if (has_bins(node)) b_.insert(Op::Free, {copies_[&node]});
    }
  }

 private:
  Value one() { return i64(b_, 1); }

  // A sum and its residue are two results of the same bins, which the first of them fills.
  const Node& owner(const Node& histogram) const {
    const Region& body = over_.regions[0];
    return *std::find_if(body.begin(), body.end(), [&](const Node& other) {
      return &other == &histogram || share_state(other, histogram);
    });
  }

  bool has_bins(const Node& node) const {
    return node.op == Op::Histogram && &owner(node) == &node;
  }
  Value width(const Node& histogram) {
    return i64(b_, static_cast<std::int64_t>(Operator::of(f_, histogram).neutral(f_).size()));
  }

  // Each has enough rounds to repay the clearing and combining of its bins.
  Value count_tasks(Value bins) {
    const Value least_rounds = b_.add(b_.mul(bins, i64(b_, 4)), i64(b_, on_gpu_ ? 64 : 16384));
    const Value wanted = b_.apply(Op::FloorDiv, {over_.operands[0], least_rounds});
    return b_.apply(Op::Max, {b_.apply(Op::Min, {wanted, i64(b_, on_gpu_ ? 16384 : 128)}), one()});
  }

  Value place(const Node& histogram, Value task, Value bin, std::size_t part) {
    const Value state = on_gpu_ ? b_.add(b_.mul(bin, tasks_), task)
                                : b_.add(b_.mul(task, histogram.operands[1]), bin);
    return b_.add(b_.mul(state, width(histogram)), i64(b_, static_cast<std::int64_t>(part)));
  }

  Values read(const Node& histogram, Value task, Value bin) {
    Values state = Operator::of(f_, histogram).neutral(f_);
    for (std::size_t k = 0; k < state.size(); ++k)
      state[k] = b_.load(f_.type(state[k]), copies_[&histogram], place(histogram, task, bin, k));
    return state;
  }

  void write(const Node& histogram, Value task, Value bin, const Values& state) {
    for (std::size_t k = 0; k < state.size(); ++k)
      b_.store(copies_[&histogram], place(histogram, task, bin, k), state[k]);
  }

  void clear(Value task) {
    for (const Node& node : over_.regions[0]) {
      if (!has_bins(node)) continue;
      count(b_, i64(b_, 0), node.operands[1], one(),
            [&](Value bin) { write(node, task, bin, Operator::of(f_, node).neutral(f_)); });
    }
  }

  void add_round(Value task, Value round) {
    Cloner cloner(f_, f_);
    cloner.set(over_.parameters[0], round);
    for (const Node& node : over_.regions[0]) {
      if (node.op == Op::Exit) break;
      if (node.op != Op::Histogram) {
        cloner.copy(b_, node);
        continue;
      }
      if (!has_bins(node)) continue;
      const Operator op = Operator::of(f_, node);
      const Values in = cloner(node.operands);
      when(b_, in[0], [&] {
        const Values single = op.single(b_, f_.boolean(true), {in[3]});
        write(node, task, in[2], op.combine(b_, read(node, task, in[2]), single));
      });
    }
  }

  Value combine(const Node& histogram) {
    const Operator op = Operator::of(f_, histogram);
    const Value bins = histogram.operands[1];
    Node& totals = make_array(b_, Op::New, op.type, {bins});
    totals.returned_as = histogram.returned_as;
    ParallelForBuilder sweep(b_, bins, one(), over_.site);
    const Values state =
        count(b_, i64(b_, 0), tasks_, one(), op.neutral(f_), [&](Value task, const Values& so_far) {
          return op.combine(b_, so_far, read(owner(histogram), task, sweep.row()));
        });
    b_.store(totals.result(), sweep.row(), op.result(b_, state));
    sweep.finish();
    return totals.result();
  }

  Function& f_;
  Builder b_;
  const Node& over_;
  const bool on_gpu_;
  Value tasks_;
  std::map<const Node*, Value> copies_;
};

void expand_within(Function& f, Node& construct, std::optional<Placement> placement,
                   Substitution& same) {
  for (Region& region : construct.regions) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      expand_within(f, *node, node->op == Op::ParallelFor ? std::nullopt : placement, same);
      if (node->op != Op::ParallelFor || !yields(*node, Op::Histogram)) continue;
      Expansion(f, region, node, placement).run(same);
      region.erase(node);
    }
  }
}

}  // namespace

void expand_histograms(Function& function, std::optional<Placement> placement) {
  Substitution same;
  expand_within(function, function.body, placement, same);
  same.apply(function.body);
}

}  // namespace gk::array_passes
