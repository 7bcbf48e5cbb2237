// Lowers histograms. A GPU has kernels of its own for them (gpu_histograms.h). Elsewhere each
// task fills private bins, and a second loop combines them. That needs no atomics, and gives the
// same sums however many threads there are.
//
//   parallel_for %i < %n {           parallel_for %t < tasks { its %i: copy[%t][%bin] += %v }
//     histogram sum %bin, %v }   =>  parallel_for %b < bins { each %t: h[%b] += copy[%t][%b] }
//
// Inside a kernel or another `parallel_for` there is one task, unless a GPU's lanes can share it.
#include "analysis/cost.h"
#include "passes/array/choose_methods.h"
#include "passes/array/gpu_histograms.h"
#include "passes/array/loops.h"
#include "passes/array/monoid.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// Who fills private bins.
enum class Fillers : std::uint8_t { One, Cores, Lanes };

class Expansion {
 public:
  Expansion(Builder& b, const Node& loop, Fillers fillers)
      : f_(b.function()), b_(b), loop_(loop), in_lanes_(fillers == Fillers::Lanes) {
    Value all_bins = i64(b_, 0);
    for (const Node& node : loop_.regions[0]) {
      if (has_bins(node)) all_bins = b_.add(all_bins, node.operands[1]);
    }
    tasks_ = fillers != Fillers::One ? count_tasks(all_bins) : i64(b_, 1);
  }

  // Gives the loop's results.
  Values run() {
    for (const Node& node : loop_.regions[0]) {
      if (!has_bins(node)) continue;
      const Value numbers = b_.mul(b_.mul(node.operands[1], tasks_), width(node));
      copies_[&node] = make_states(b_, Operator::of(f_, node).type, numbers);
    }
    const auto fill = [&](Value task) {
      clear(task);
      const Value trip_count = loop_.operands[0];
      const Value share =
          b_.apply(Op::FloorDiv, {b_.add(trip_count, b_.sub(tasks_, one())), tasks_});
      // Neighbouring threads of a GPU take neighbouring iterations.
      const Value first = in_lanes_ ? task : b_.mul(task, share);
      const Value end =
          in_lanes_ ? trip_count : b_.apply(Op::Min, {b_.add(first, share), trip_count});
      count(b_, first, end, in_lanes_ ? tasks_ : one(),
            [&](Value iteration) { add_iteration(task, iteration); });
    };
    if (f_.equals(tasks_, 1)) {
      fill(i64(b_, 0));
    } else {
      ParallelForBuilder parallel(b_, tasks_, one(), loop_.site);
      parallel.node().role = Role::Tasks;
      parallel.node().attribute = loop_.attribute;
      fill(parallel.row());
      parallel.finish();
    }
    Values results = loop_.results;
    for (const Node& node : loop_.regions[0]) {
      if (node.op == Op::Histogram)
        std::replace(results.begin(), results.end(), result_of(loop_, node), combine(node));
    }
    for (const Node& node : loop_.regions[0]) {
      if (has_bins(node)) b_.insert(Op::Free, {copies_[&node]});
    }
    return results;
  }

 private:
  Value one() { return i64(b_, 1); }

  // A sum and its residue are two results of the same bins, which the first of them fills.
  const Node& owner(const Node& histogram) const {
    const Region& body = loop_.regions[0];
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

  // Each has enough iterations to repay the clearing and combining of its bins.
  Value count_tasks(Value bins) {
    const Value least_iterations =
        b_.add(b_.mul(bins, i64(b_, 4)), i64(b_, in_lanes_ ? 16 : 16384));
    const Value wanted = b_.apply(Op::FloorDiv, {loop_.operands[0], least_iterations});
    return b_.apply(Op::Max, {b_.apply(Op::Min, {wanted, i64(b_, in_lanes_ ? 256 : 128)}), one()});
  }

  Value place(const Node& histogram, Value task, Value bin, std::size_t component) {
    const Value state = in_lanes_ ? b_.add(b_.mul(bin, tasks_), task)
                                  : b_.add(b_.mul(task, histogram.operands[1]), bin);
    return b_.add(b_.mul(state, width(histogram)), i64(b_, static_cast<std::int64_t>(component)));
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
    for (const Node& node : loop_.regions[0]) {
      if (!has_bins(node)) continue;
      count(b_, i64(b_, 0), node.operands[1], one(),
            [&](Value bin) { write(node, task, bin, Operator::of(f_, node).neutral(f_)); });
    }
  }

  void add_iteration(Value task, Value iteration) {
    Cloner cloner(f_, f_);
    cloner.set(loop_.parameters[0], iteration);
    for (const Node& node : loop_.regions[0]) {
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
    ParallelForBuilder parallel(b_, bins, one(), loop_.site);
    const auto add = [&](Value task, const Values& so_far) {
      return op.combine(b_, so_far, read(owner(histogram), task, parallel.row()));
    };
    const Values state = f_.equals(tasks_, 1)
                             ? add(i64(b_, 0), op.neutral(f_))
                             : count(b_, i64(b_, 0), tasks_, one(), op.neutral(f_), add);
    b_.store(totals.result(), parallel.row(), op.result(b_, state));
    parallel.finish();
    return totals.result();
  }

  Function& f_;
  Builder& b_;
  const Node& loop_;
  const bool in_lanes_;
  Value tasks_;
  std::map<const Node*, Value> copies_;
};

Values write_gpu_histograms(Builder& b, const Node& loop) {
  Values results = loop.results;
  for (Grouping& grouping : Grouping::all_in(b.function(), loop)) {
    grouping.make_totals(b);
    grouping.is_exact() ? write_atomic_histogram(b, grouping)
                        : write_ordered_histogram(b, grouping);
    for (const auto& [histogram, array] : grouping.totals)
      std::replace(results.begin(), results.end(), result_of(loop, *histogram), array);
  }
  return results;
}

// A GPU's kernel has a limited number of parameters.
bool suits_gpu(const Function& f, const Node& loop) {
  constexpr std::size_t kMaxValues = 300;
  constexpr std::size_t kValuesForHistogram = 8;
  return free_values(f, loop).size() + kValuesForHistogram * loop.results.size() <= kMaxValues;
}

Values expand(Builder& b, const Node& loop, Placement placement, bool is_nested, bool in_loop) {
  // Without lanes, an iteration costs a CPU about this many times as much as it would with them.
  constexpr double kScalarSlowdown = 8;
  Function& f = b.function();
  const Fillers fillers = !is_nested                    ? Fillers::Cores
                          : placement == Placement::Gpu ? Fillers::Lanes
                                                        : Fillers::One;
  const auto privatise = [&] { return Expansion(b, loop, fillers).run(); };
  if (placement == Placement::Cpu && in_loop && !is_nested) {
    // So few iterations would have one task anyway, and its launch would take most of the time.
    constexpr std::int64_t kFewIterations = 256;
    return choose(
        b, b.less_equal(loop.operands[0], i64(b, kFewIterations)),
        [&] { return Expansion(b, loop, Fillers::One).run(); }, privatise);
  }
  if (placement == Placement::Cpu || !suits_gpu(f, loop)) return privatise();
  const double cost = kScalarSlowdown * (passes::iteration_cost(f, loop) + 4);
  const Value work = b.mul(b.convert(loop.operands[0], Type::Double), f.real(Type::Double, cost));
  return choose(
      b, runs_on(b, Runner::Gpu, work), [&] { return write_gpu_histograms(b, loop); }, privatise);
}

void expand_within(Function& f, Node& construct, Placement placement, bool is_nested, bool in_loop,
                   Substitution& same) {
  for (Region& region : construct.regions) {
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      expand_within(f, *node, placement, is_nested || node->op == Op::ParallelFor,
                    in_loop || node->op == Op::Loop, same);
      if (node->op != Op::ParallelFor || !yields(*node, Op::Histogram)) continue;
      same.apply(*node);
      Builder b(f, region, node);
      const Values results = expand(b, *node, placement, is_nested, in_loop);
      for (std::size_t k = 0; k < results.size(); ++k) same.set(node->results[k], results[k]);
      region.erase(node);
    }
  }
}

}  // namespace

bool expand_histograms(Function& function, const Job& job) {
  if (!uses(function, Op::Histogram)) return false;
  Substitution same;
  expand_within(function, function.body, job.options.placement, !function.is_whole_function, false,
                same);
  same.apply(function.body);
  return true;
}

}  // namespace gk::array_passes
