// Induction variable analysis, for a loop whose counter goes up by a constant to a bound. It builds
// code that computes the trip count, and the first and last values of what is affine in the
// counter.
#pragma once

#include <array>
#include <map>

#include "analysis/def_use.h"
#include "ir/builder.h"
#include "ir/id_map.h"
#include "ir/interrupt.h"

namespace gk::passes {

// The bound of a loop in the role Counted, or no value.
ir::Value max_trip_count(const ir::Node& loop);

// Calls `visit(region, loop)` on each loop that holds no other. It may replace that loop. Returns
// whether there was any.
template <class Visit>
bool for_each_innermost_loop(ir::Node& construct, const Visit& visit) {
  bool has_loop = false;
  for (ir::Region& region : construct.regions) {
    ir::poll();
    for (auto following = region.begin(); following != region.end();) {
      const auto node = following++;
      const bool nests = for_each_innermost_loop(*node, visit);
      has_loop = has_loop || nests || node->op == ir::Op::Loop;
      if (node->op == ir::Op::Loop && !nests) visit(region, node);
    }
  }
  return has_loop;
}

class CountedLoop {
 public:
  // What it computes goes just before the loop, which must have no loop inside it.
  CountedLoop(ir::Function& function, const DefUse& def_use, ir::Region& region,
              ir::Region::iterator loop);

  // The `if (k < n) {} else exit` that comes before any other construct, or null if there is none.
  // Without one, only is_invariant(), require() and conditions() may be called.
  ir::Node* guard() const { return guard_; }
  ir::Value counter() const { return counter_; }
  std::int64_t step() const { return f_[step_].integer; }
  // An i64: how many iterations pass the guard, unless the loop is left in another way.
  ir::Value trip_count() const { return trip_count_; }

  bool is_invariant(ir::Value value) const { return !inside_.contains(value.id); }
  // Whether it is an integer that changes by the same amount in each iteration.
  bool is_linear(ir::Value value) const;
  // The true values of a linear value in the first iteration and the last, as i64s.
  std::array<ir::Value, 2> ends(ir::Value value);

  // A linear value in the first iteration, and what each iteration adds, as i64s that may have
  // wrapped.
  std::pair<ir::Value, ir::Value> first_and_step(ir::Value value);

  // The step of `a:b` is a choice between 1 and -1. Assumes that it is the usual one.
  void assume_direction(ir::Value step);
  void assume(ir::Value value, ir::Value constant) { assumed_[value] = constant; }
  void require(ir::Value condition) { conditions_ = builder_.and_(conditions_, condition); }

  // A bool. Only if it is true do the trip count, the ends and the assumptions hold.
  ir::Value conditions() const { return conditions_; }
  const std::map<ir::Value, ir::Value>& assumptions() const { return assumed_; }

 private:
  bool find_counter(const ir::Node& guard);
  bool is_linear(ir::Value value, int& budget) const;
  ir::Value evaluate(ir::Value value, ir::Value at);
  ir::Value widened(ir::Value invariant);
  ir::Value exactly(ir::Op op, ir::Value a, ir::Value b);

  ir::Function& f_;
  const DefUse& def_use_;
  const ir::Node& loop_;
  ir::Builder builder_;
  ir::IdSet inside_;
  ir::Node* guard_ = nullptr;
  ir::Value counter_;
  ir::Value step_;
  std::array<ir::Value, 2> counter_ends_;
  ir::Value trip_count_;
  ir::Value conditions_;
  std::map<ir::Value, ir::Value> assumed_;
};

}  // namespace gk::passes
