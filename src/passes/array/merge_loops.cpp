// Loop fusion. Loops over one index space become one, even if the later reads the earlier's
// elements, or runs over what the earlier's filter kept.
//
//   %s = parallel_for %i < %n { reduce sum %x[%i] }          %m, %s = parallel_for %i < %n {
//   %m = parallel_for %i < %n { reduce max %x[%i] }    =>      reduce sum %x[%i]
//                                                              reduce max %x[%i] }
//
// The earlier loop sinks into the later. What lies between and needs its results goes after both.
#include <algorithm>

#include "analysis/cost.h"
#include "analysis/effects.h"
#include "ir/interrupt.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// These keep the search linear in the program's size, and a kernel quick to compile.
constexpr int kMaxCandidates = 32;
constexpr int kMaxDistance = 4000;
constexpr double kMaxCost = 16 * passes::kCostOfALoop;
// Each scan that needs another's totals means one more pass, in which all before it is redone.
constexpr int kMaxScans = 4;
constexpr double kMostBesideScan = 200;
// The accumulators of this many sums fill a CPU's vector registers, and a loop with this much work
// does not wait for memory. A loop that has both gains nothing from an independent neighbour.
constexpr int kReductionsToSaturate = 4;
constexpr double kCostToSaturate = 40;

// What is known of a construct without looking inside it again.
struct Summary {
  passes::Effects does;
  double cost;     // Of an iteration, if it is a loop.
  Values inputs;   // Its free values.
  Values changed;  // The arrays that it may change in place.
  int scans = 0;
  int reductions = 0;
  bool has_histogram = false;
  bool has_count = false;
};

// Each loop is tried against many others, so the summaries are kept, by label.
class Summaries {
 public:
  explicit Summaries(const Function& function) : f_(function), known_(function.label_count()) {}

  const Summary& operator[](const Node& construct) {
    std::optional<Summary>& summary = known_[construct.label];
    if (summary) return *summary;
    summary = Summary{passes::effects_of(construct),
                      passes::iteration_cost(f_, construct),
                      free_values(f_, construct),
                      {}};
    walk(construct, [&](const Node& node) {
      if (node.op == Op::MoveOrCopy) summary->changed.push_back(node.operands[0]);
    });
    for (const Node& node : construct.regions[0]) {
      if (node.op == Op::Scan) ++summary->scans;
      // A residue shares the accumulators of its sum.
      if (node.op == Op::Reduce && node.get<Monoid>() != Monoid::Residue) ++summary->reductions;
    }
    summary->has_histogram = yields(construct, Op::Histogram);
    summary->has_count = yields(construct, Op::Count);
    return *summary;
  }

  void forget(const Node& construct) { known_[construct.label].reset(); }

 private:
  const Function& f_;
  std::vector<std::optional<Summary>> known_;
};

class Merge {
 public:
  Merge(Function& function, Summaries& summaries, Region& region, Region::iterator first,
        Region::iterator second)
      : f_(function), summaries_(summaries), region_(region), first_(first), second_(second) {}

  bool run(bool reorders) {
    if (!find_space() || !suit_each_other() || !find_dependents() || !find_reads()) return false;
    const bool is_horizontal = !kept_ && collects_.empty();
    if (is_horizontal && (is_saturated(*first_) || is_saturated(*second_))) return false;
    const auto must_stay = [&](Region::iterator node) {
      return passes::precedes_checks(f_, *node);
    };
    if (!reorders &&
        (must_stay(first_) || std::any_of(dependents_.begin(), dependents_.end(), must_stay)))
      return false;
    if (kept_) restrict_to_kept();
    Region& earlier = first_->regions[0];
    Region& later = second_->regions[0];
    for (std::size_t k = 0; k < 2; ++k) same_.set(first_->parameters[k], second_->parameters[k]);
    Values& given = later.back().operands;
    given.insert(given.end(), earlier.back().operands.begin(), earlier.back().operands.end());
    second_->results.insert(second_->results.end(), first_->results.begin(), first_->results.end());
    second_->operands = first_->operands;
    for_each_node(*second_, [&](Region& region, Region::iterator node) {
      if (node->op == Op::Index && collects_.count(node->operands[0]) != 0) region.erase(node);
    });
    later.splice(later.begin(), earlier, earlier.begin(), std::prev(earlier.end()));
    same_.apply(*second_);
    add_origins(f_, *first_, *second_);
    summaries_.forget(*second_);
    if (first_->role == Role::Placed) second_->role = Role::Placed;
    region_.erase(first_);
    const auto after = std::next(second_);
    for (const auto node : dependents_) region_.splice(after, region_, node);
    return true;
  }

 private:
  const Node* yield_for(Value result) const {
    const auto found = std::find(first_->results.begin(), first_->results.end(), result);
    if (found == first_->results.end()) return nullptr;
    const Region& body = first_->regions[0];
    const Value inner = body.back().operands[found - first_->results.begin()];
    return &*std::find_if(body.begin(), body.end(), [&](const Node& node) {
      return node.results.size() == 1 && node.result() == inner;
    });
  }

  bool find_space() {
    if (first_->operands == second_->operands) return true;
    const Node* count = yield_for(second_->operands[0]);
    if (count == nullptr || count->op != Op::Count || !f_.equals(second_->operands[1], 1))
      return false;
    kept_ = count->operands[0];
    return !f_.is_constant(kept_) && !yields(*second_, Op::Scan) && !yields(*second_, Op::Place) &&
           second_->role != Role::Placed;
  }

  bool is_saturated(const Node& loop) const {
    const Summary& summary = summaries_[loop];
    return summary.reductions >= kReductionsToSaturate && summary.cost >= kCostToSaturate;
  }

  bool suit_each_other() const {
    const Summary& a = summaries_[*first_];
    const Summary& b = summaries_[*second_];
    const double total = a.cost + b.cost;
    const int scans = a.scans + b.scans;
    // Under a filter that is not stored, a costly loop runs once and in lanes.
    const bool filters = !kept_ && (a.has_count || b.has_count);
    return a.has_histogram == b.has_histogram && !a.does.acts && !b.does.acts &&
           total <= kMaxCost && scans <= kMaxScans &&
           (total <= kMostBesideScan || (scans == 0 && !filters));
  }

  // The later loop may use the earlier's results only by reading its own iteration's elements.
  bool find_reads() {
    const Value row = second_->parameters[0];
    std::map<Value, const Node*> offsets;
    const auto is_own = [&](Value offset) {
      if (f_.equals(second_->operands[1], 1)) return offset == row;
      return offsets.count(offset) != 0 && is_own_offset(*offsets[offset], *second_);
    };
    const auto take = [&](const Node& read, const Node& collect) {
      if (read.op != Op::Index || collect.op != Op::Collect ||
          collect.operands[0] != (kept_ ? kept_ : f_.boolean(true))) {
        return false;
      }
      Value offset = read.operands[1];
      std::int64_t component = 0;
      if (const auto width = static_cast<std::int64_t>(collect.operands.size()) - 1; width > 1) {
        if (offsets.count(offset) == 0) return false;
        const Values& split = offsets[offset]->operands;
        if (!f_.is_constant(split[0]) || !f_.equals(split[2], width)) return false;
        component = f_[split[0]].integer;
        offset = split[1];
      }
      collects_.insert(read.operands[0]);
      same_.set(read.result(), collect.operands[component + 1]);
      return is_own(offset);
    };
    bool is_fit = true;
    walk(*second_, [&](const Node& node) {
      if (&node == &*second_ || !is_fit) return;
      if (node.op == Op::Offset) offsets[node.result()] = &node;
      bool is_taken = false;
      for (const Value operand : node.operands) {
        const Node* yield = yield_for(operand);
        if (yield != nullptr) is_fit = is_fit && (is_taken = take(node, *yield));
        // Under a filter the iteration's number changes its meaning.
        if (kept_ && operand == row && !is_taken) is_fit = false;
      }
    });
    return is_fit;
  }

  bool find_dependents() {
    IdSet tainted;
    for (const Value result : first_->results) tainted.insert(result.id);
    const Values& inputs = summaries_[*first_].inputs;
    const auto is_tainted = [&](Value value) { return tainted.contains(value.id); };
    const auto is_input = [&](Value value) {
      return std::count(inputs.begin(), inputs.end(), value) != 0;
    };
    for (auto node = std::next(first_); node != second_; ++node) {
      const Summary* summary = is_construct(node->op) ? &summaries_[*node] : nullptr;
      const passes::Effects does = summary != nullptr  ? summary->does
                                   : is_pure(node->op) ? passes::Effects{}
                                                       : passes::effects_of(*node);
      if (does.acts || does.escapes) return false;
      // To change in place what the first loop reads is to depend on it.
      const bool overwrites =
          summary != nullptr
              ? std::any_of(summary->changed.begin(), summary->changed.end(), is_input)
              : node->op == Op::MoveOrCopy && is_input(node->operands[0]);
      const Values& used = summary != nullptr ? summary->inputs : node->operands;
      if (!overwrites && std::none_of(used.begin(), used.end(), is_tainted)) continue;
      if (does.fails && node->op != Op::ParallelFor && node->role != Role::PerformanceGuard)
        return false;
      for (const Value result : node->results) tainted.insert(result.id);
      dependents_.push_back(node);
    }
    const Values& used = summaries_[*second_].inputs;
    return std::none_of(used.begin(), used.end(), [&](Value value) {
      return is_tainted(value) && yield_for(value) == nullptr;
    });
  }

  // The later body goes into a branch, and its yields take the filter's condition too.
  void restrict_to_kept() {
    Region& body = second_->regions[0];
    Region work;
    Values passed;
    for (auto node = body.begin(); node != std::prev(body.end());) {
      const auto here = node++;
      if (!is_yield(here->op)) work.splice(work.end(), body, here);
    }
    std::vector<Value*> places;
    std::set<Value> defined;
    for (const Node& node : work) defined.insert(node.results.begin(), node.results.end());
    for (Node& yield : body) {
      for (Value& operand : yield.operands) {
        if (defined.count(operand) == 0) continue;
        places.push_back(&operand);
        passed.push_back(operand);
      }
    }
    Builder b(f_, body, body.begin());
    const auto run = [&] {
      b.region().splice(b.region().end(), work);
      return passed;
    };
    const auto skip = [&] {
      Values nothing;
      for (const Value value : passed) nothing.push_back(f_.number(f_.type(value), 0));
      return nothing;
    };
    const Values results = choose(b, kept_, run, skip);
    for (std::size_t k = 0; k < places.size(); ++k) *places[k] = results[k];
    for (auto node = body.begin(); node != body.end(); ++node) {
      if (is_yield(node->op))
        node->operands[0] = Builder(f_, body, node).and_(kept_, node->operands[0]);
    }
  }

  Function& f_;
  Summaries& summaries_;
  Region& region_;
  const Region::iterator first_;
  const Region::iterator second_;
  Value kept_;  // The filter's condition, if the later loop runs over what that kept.
  std::set<Value> collects_;
  Substitution same_;
  std::vector<Region::iterator> dependents_;
};

bool absorb_one(Function& f, Summaries& summaries, Region& region, Region::iterator second,
                bool reorders) {
  poll();
  int candidates = 0;
  int distance = 0;
  for (auto first = second; first != region.begin() && ++distance < kMaxDistance;) {
    if ((--first)->op != Op::ParallelFor) continue;
    if (Merge(f, summaries, region, first, second).run(reorders)) return true;
    if (++candidates == kMaxCandidates) break;
  }
  return false;
}

}  // namespace

bool merge_loops(Function& function, const Job& job) {
  Summaries summaries(function);
  bool has_merged = false;
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    while (node->op == Op::ParallelFor &&
           absorb_one(function, summaries, region, node, job.options.reorders))
      has_merged = true;
  });
  return has_merged;
}

}  // namespace gk::array_passes
