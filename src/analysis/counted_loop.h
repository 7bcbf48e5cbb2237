// A loop whose counter goes up by a constant to a limit, and what can be said of it beforehand.
#pragma once

#include <array>
#include <map>
#include <set>

#include "analysis/def_use.h"
#include "ir/builder.h"

namespace gk::passes {

class CountedLoop {
 public:
  // What it computes goes just before the loop, which must have no loop inside it.
  CountedLoop(ir::Function& function, const DefUse& flow, ir::Region& region,
              ir::Region::iterator loop);

  // The `if (k < n) {} else leave` that comes before any other construct, or null if there is none.
  // Only is_invariant(), require() and conditions() serve without one.
  ir::Node* guard() const { return guard_; }
  // An i64: how many rounds pass the guard, unless the loop is left in another way.
  ir::Value rounds() const { return rounds_; }

  bool is_invariant(ir::Value value) const { return inside_.count(value) == 0; }
  // Whether it is an integer that changes by the same amount in each round.
  bool is_linear(ir::Value value) const;
  // The true values of a linear value in the first round and the last, as i64s.
  std::array<ir::Value, 2> ends(ir::Value value);

  // A linear value in the first round, and what each round adds, as i64s that may have wrapped.
  std::pair<ir::Value, ir::Value> first_and_step(ir::Value value);

  // The step of `a:b` is a choice of two constants, the usual one last. Assumes that one.
  void assume_direction(ir::Value step);
  void assume(ir::Value value, ir::Value constant) { assumed_[value] = constant; }
  void require(ir::Value condition) { conditions_ = builder_.and_(conditions_, condition); }

  // A bool. Only if it is true do the rounds, the ends and the assumptions hold.
  ir::Value conditions() const { return conditions_; }
  const std::map<ir::Value, ir::Value>& assumptions() const { return assumed_; }

 private:
  bool find_counter(const ir::Node& guard);
  bool is_linear(ir::Value value, int& budget) const;
  ir::Value evaluate(ir::Value value, ir::Value at);
  ir::Value steady(ir::Value invariant);
  ir::Value exactly(ir::Op op, ir::Value a, ir::Value b);

  ir::Function& f_;
  const DefUse& flow_;
  const ir::Node& loop_;
  ir::Builder builder_;
  std::set<ir::Value> inside_;
  ir::Node* guard_ = nullptr;
  ir::Value counter_;
  ir::Value step_;
  std::array<ir::Value, 2> counter_ends_;
  ir::Value rounds_;
  ir::Value conditions_;
  std::map<ir::Value, ir::Value> assumed_;
};

}  // namespace gk::passes
