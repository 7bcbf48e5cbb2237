// The earlier loop sinks into the later. What lies between and needs its results goes after both.
#include <algorithm>

#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

// These keep the search linear in the program's size, and a kernel quick to compile.
constexpr int kMaxCandidates = 32;
constexpr int kMaxDistance = 4000;
constexpr double kMaxCost = 16 * kCostOfALoop;
// Each scan that needs another's totals means one more pass, in which all before it is redone.
constexpr int kMaxScans = 4;
constexpr double kMostBesideScan = 200;

class Merge {
 public:
  Merge(Function& function, Region& region, Region::iterator first, Region::iterator second)
      : f_(function), region_(region), first_(first), second_(second) {}

  bool run(bool delays_guesses) {
    if (!find_space() || !suit_each_other() || !find_reads() || !find_dependents()) return false;
    const auto guesses = [&](Region::iterator node) { return precedes_checks(f_, *node); };
    if (!delays_guesses &&
        (guesses(first_) || std::any_of(dependents_.begin(), dependents_.end(), guesses)))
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
    const std::set<int> sites = f_.origins[first_->get<OriginId>().index];
    f_.origins[second_->get<OriginId>().index].insert(sites.begin(), sites.end());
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
    return &*std::find_if(body.begin(), body.end(),
                          [&](const Node& node) { return node.results == Values{inner}; });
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

  bool suit_each_other() const {
    if (yields(*first_, Op::Histogram) != yields(*second_, Op::Histogram)) return false;
    const Effects a = effects_of(*first_);
    const Effects b = effects_of(*second_);
    const double total = round_cost(f_, *first_) + round_cost(f_, *second_);
    int scans = 0;
    for (const Node* over : {&*first_, &*second_}) {
      for (const Node& node : over->regions[0]) scans += node.op == Op::Scan ? 1 : 0;
    }
    // Under a filter that is not stored, a costly loop runs once and in lanes.
    const bool filters = !kept_ && (yields(*first_, Op::Count) || yields(*second_, Op::Count));
    return !a.acts && !b.acts && total <= kMaxCost && scans <= kMaxScans &&
           (total <= kMostBesideScan || (scans == 0 && !filters));
  }

  // The later loop may use the earlier's results only by reading its own round's elements.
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
      std::int64_t part = 0;
      if (const auto width = static_cast<std::int64_t>(collect.operands.size()) - 1; width > 1) {
        if (offsets.count(offset) == 0) return false;
        const Values& split = offsets[offset]->operands;
        if (!f_.is_constant(split[0]) || !f_.equals(split[2], width)) return false;
        part = f_[split[0]].integer;
        offset = split[1];
      }
      collects_.insert(read.operands[0]);
      same_.set(read.result(), collect.operands[part + 1]);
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
        // Under a filter the round's number changes its meaning.
        if (kept_ && operand == row && !is_taken) is_fit = false;
      }
    });
    return is_fit;
  }

  bool find_dependents() {
    std::set<Value> tainted(first_->results.begin(), first_->results.end());
    const Values inputs = free_values(f_, *first_);
    const auto uses_tainted = [&](const Node& node) {
      const Values used = free_values(f_, node);
      return std::any_of(used.begin(), used.end(),
                         [&](Value value) { return tainted.count(value) != 0; });
    };
    for (auto node = std::next(first_); node != second_; ++node) {
      const Effects does = effects_of(*node);
      if (does.acts || does.escapes) return false;
      // To change in place what the first loop reads is to depend on it.
      const bool overwrites = contains(*node, [&](const Node& inner) {
        return inner.op == Op::MoveOrCopy &&
               std::count(inputs.begin(), inputs.end(), inner.operands[0]) != 0;
      });
      if (!overwrites && !uses_tainted(*node)) continue;
      if (does.fails && node->op != Op::ParallelFor && node->role != Role::PerformanceGuard)
        return false;
      tainted.insert(node->results.begin(), node->results.end());
      dependents_.push_back(node);
    }
    for (const Value result : first_->results) tainted.erase(result);
    return !uses_tainted(*second_);
  }

  // The later body goes into a branch, and its yields heed the filter.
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
  Region& region_;
  const Region::iterator first_;
  const Region::iterator second_;
  Value kept_;  // The filter's condition, if the later loop runs over what that kept.
  std::set<Value> collects_;
  Substitution same_;
  std::vector<Region::iterator> dependents_;
};

bool absorb_one(Function& f, Region& region, Region::iterator second, bool delays_guesses) {
  int candidates = 0;
  int distance = 0;
  for (auto first = second; first != region.begin() && ++distance < kMaxDistance;) {
    if ((--first)->op != Op::ParallelFor) continue;
    if (Merge(f, region, first, second).run(delays_guesses)) return true;
    if (++candidates == kMaxCandidates) break;
  }
  return false;
}

}  // namespace

bool merge_loops(Function& function, bool delays_guesses) {
  bool has_merged = false;
  for_each_node(function.body, [&](Region& region, Region::iterator node) {
    while (node->op == Op::ParallelFor && absorb_one(function, region, node, delays_guesses))
      has_merged = true;
  });
  return has_merged;
}

}  // namespace gk::array_passes
