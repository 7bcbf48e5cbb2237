// Loop versioning. An innermost loop is preceded by a fast copy, which runs as many of its
// iterations as it safely can and leaves the remainder to the original.
//
//   for (k in a:b) {                if (a >= 1 && b <= n) for (k in a:b) s <- s + x[k]
//     check (within k, n)     =>    else the original loop
//     s <- s + x[k] }
//
// For scalar threads the copy has no checks, which cost little themselves but prevent unrolling: a
// subscript that is affine in the counter is in bounds throughout if it is at both ends. It also
// carries recurrences in registers. In lanes
// the copy runs the iterations that all lanes have in common, and so needs no masks.
#include <algorithm>
#include <limits>

#include "analysis/counted_loop.h"
#include "analysis/recurrences.h"
#include "analysis/uniformity.h"
#include "ir/rewrite.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

bool is_within_size(const Node& loop, int most_nodes) {
  return !contains(loop, [&](const Node& /*node*/) { return --most_nodes < 0; });
}

// Beside a long body, masks cost too little to be worth compiling it twice.
bool is_light(const Node& loop) {
  return is_within_size(loop, 80) && !contains(loop, [&](const Node& node) {
           return node.op == Op::Math || (node.op == Op::Loop && &node != &loop);
         });
}

// Threads that wait for each other must all be in the same copy.
bool can_copy(const DefUse& def_use, const Node& loop) {
  return !def_use.exits(loop).empty() && !contains(loop, [](const Node& node) {
    return node.op == Op::Barrier || node.op == Op::Ballot || node.op == Op::Shuffle;
  });
}

// The given loop becomes the fast copy, and a clone takes its place.
class Versioner {
 public:
  Versioner(Function& function, const DefUse& def_use, Region& region, Region::iterator loop)
      : f_(function),
        def_use_(def_use),
        region_(region),
        loop_(loop),
        body_(loop->regions[0]),
        before_(function, region, loop),
        counted_(function, def_use, region, loop) {}

  void for_lanes(const UniformityInfo& uniformity) {
    const Node* guard = counted_.guard();
    if (guard == nullptr || !uniformity.is_divergent(*guard) || !is_light(*loop_)) return;
    assume_directions();
    split(clone(f_, *loop_), {});
  }

  // In `for (t in 1:n[i])` each lane could count either way, so `t` would differ between lanes.
  // Returns whether there is now a copy for groups in which all count the usual way.
  bool for_directions(const UniformityInfo& uniformity) {
    for (const Node& node : body_) {
      if (node.op == Op::Mul && f_[node.operands[1]].kind == ValueInfo::Kind::Computed &&
          !uniformity[node.operands[1]].uniform()) {
        counted_.assume_direction(node.operands[1]);
      }
    }
    if (counted_.assumptions().empty()) return false;
    const Value usual = before_.convert(counted_.conditions(), Type::Int32);
    const Value all_usual = before_.insert(Op::ReduceMinLanes, {usual}, Type::Int32).result();
    split(clone(f_, *loop_), {}, before_.equal(all_usual, before_.like(usual, 1)));
    return true;
  }

  void for_scalars(Threads threads) {
    threads_ = threads;
    if (counted_.guard() != nullptr) assume_directions();
    std::vector<Node*> proved;
    bool is_guarded = false;
    for (Node& outer : body_) {
      walk(outer, [&](Node& node) {
        if (node.op == Op::Check && prove(node.operands[0], is_guarded)) proved.push_back(&node);
      });
      is_guarded = is_guarded || &outer == counted_.guard();
    }
    Node original = clone(f_, *loop_);
    for (Node* check : proved) check->operands[0] = f_.boolean(true);
    const bool defers = threads != Threads::InLanes && can_defer_checks();
    const bool forwards = threads == Threads::Scalar && forward_stores();
    if (!defers && !forwards && proved.empty() && counted_.assumptions().empty()) return;
    const std::vector<Node*> accesses =
        threads == Threads::Scalar ? linear_accesses() : std::vector<Node*>{};
    const Value all_passed = defers ? defer_checks() : Value{};
    for (Node* access : accesses) step_offset(access->operands[1]);
    split(std::move(original), all_passed);
  }

 private:
  void assume_directions() {
    walk(*loop_, [&](const Node& node) {
      if (node.op == Op::Mul) counted_.assume_direction(node.operands[1]);
    });
  }

  bool prove(Value holds, bool is_guarded) {
    if (counted_.is_invariant(holds)) {
      counted_.require(holds);
      return true;
    }
    const Node* test = def_use_.definition(holds, Op::Within);
    return is_guarded && test != nullptr && prove_within(test->operands[0], 0, test->operands[1]);
  }

  bool prove_within(Value index, int added, Value extent) {
    if (!counted_.is_invariant(extent) || !counted_.is_linear(index)) return false;
    for (const Value end : counted_.ends(index))
      counted_.require(
          before_.apply(Op::Within, {before_.add(end, before_.like(end, added)), extent}));
    return true;
  }

  // A load of what the iteration before has stored becomes a parameter.
  bool forward_stores() {
    if (!f_.is_whole_function || counted_.guard() == nullptr) return false;
    const std::vector<Recurrence> found = find_recurrences(f_, def_use_, *loop_, counted_);
    for (const Recurrence& recurrence : found) {
      Node& load = *recurrence.load;
      const Type type = f_.type(load.result());
      const Value offset = counted_.first_and_step(load.operands[1]).first;
      const Value runs =
          before_.and_(counted_.conditions(), before_.less(i64(before_, 0), counted_.trip_count()));
      const Value first = choose(
          before_, runs, [&] { return before_.load(type, load.operands[0], offset); },
          f_.undefined(type));
      load.become(Op::Convert);
      load.site = 0;
      load.operands = {f_.add_value(type)};
      carry(load.operands[0], first, recurrence.store->operands[2]);
    }
    return !found.empty();
  }

  std::vector<Node*> linear_accesses() const {
    std::vector<Node*> accesses;
    if (counted_.guard() == nullptr) return accesses;
    walk(*loop_, [&](Node& node) {
      if ((node.op == Op::Load || node.op == Op::Store) &&
          !counted_.is_invariant(node.operands[1]) && counted_.is_linear(node.operands[1])) {
        accesses.push_back(&node);
      }
    });
    return accesses;
  }

  // The CPU's emitter prefetches along an offset that is a parameter of its own. A GPU steps whole
  // addresses instead: see step_addresses.
  void step_offset(Value& offset) {
    const auto [first, step] = counted_.first_and_step(offset);
    offset = f_.add_value(Type::Int64);
    carry(offset, first, Builder(f_, body_, std::prev(body_.end())).add(offset, step));
  }

  // A GPU needs two instructions for an operation on 64 bits.
  Value require_32_bits(Value size) {
    counted_.require(before_.less_equal(size, before_.like(size, std::numeric_limits<int>::max())));
    return before_.convert(size, Type::Int32);
  }

  Value narrowed(Builder& builder, Value holds) {
    const Node* test = def_use_.definition(holds, Op::Within);
    if (test == nullptr || !counted_.is_invariant(test->operands[1])) return holds;
    const Node* widening = def_use_.definition(test->operands[0], Op::Convert);
    if (widening == nullptr || f_.type(widening->operands[0]) != Type::Int32) return holds;
    return builder.apply(Op::Within, {widening->operands[0], require_32_bits(test->operands[1])});
  }

  bool is_open_check(const Node& node) const {
    return node.op == Op::Check && !f_.equals(node.operands[0], 1);
  }

  // On the CPU a warning is cheap to make, and may come in every run of the loop.
  bool is_deferred(const Node& node) const {
    return is_open_check(node) || (node.op == Op::Warn && threads_ == Threads::InWarps);
  }

  Value length_of(Value pointer) const {
    for (const Parameter& parameter : f_.parameters) {
      if (parameter.value == pointer) return parameter.length;
    }
    return {};
  }

  // Iterations after a failure must do no harm, and must come to an end.
  bool can_defer_checks() const {
    if (counted_.guard() == nullptr) return false;
    bool has_checks = false;
    for (const Node& outer : body_) {
      has_checks = has_checks || is_deferred(outer);
      if (outer.op == Op::Check || is_deferred(outer)) continue;
      const auto is_obstacle = [&](const Node& node) {
        if (node.op == Op::Load) return !length_of(node.operands[0]);
        if (node.op == Op::Check) return is_open_check(node);
        if (node.op == Op::Exit) {
          const auto is_target = [&](const Node& inner) {
            return is_construct(inner.op) && inner.label == node.label;
          };
          return &node != &counted_.guard()->regions[1].back() && !contains(outer, is_target);
        }
        return node.op == Op::Fail || info(node.op).effect == Effect::SideEffect;
      };
      if (contains(outer, is_obstacle)) return false;
    }
    return has_checks;
  }

  // A branch after each load would keep a GPU from having several under way. So the copy only notes
  // a failure, in the parameter that this returns, and the original then starts afresh to report
  // it.
  Value defer_checks() {
    const Value all_passed = f_.add_value(Type::Bool);
    Value passed = all_passed;
    confine_loads(body_, passed);
    carry(all_passed, f_.boolean(true), passed);
    return all_passed;
  }

  // A load whose check has failed reads the last element instead.
  void confine_loads(Region& region, Value& passed) {
    for (auto node = region.begin(); node != region.end(); ++node) {
      Builder builder(f_, region, node);
      for (Region& inner : node->regions) confine_loads(inner, passed);
      if (is_deferred(*node)) {
        const bool is_check = node->op == Op::Check;
        const Value test = std::exchange(node->operands[0], f_.boolean(is_check));
        passed = builder.and_(passed, is_check ? narrowed(builder, test) : builder.not_(test));
      }
      if (node->op != Op::Load) continue;
      Value& offset = node->operands[1];
      const Value length = length_of(node->operands[0]);
      if (prove_within(offset, 1, length)) continue;
      const Value one = f_.integer(Type::Int32, 1);
      const Value last = before_.sub(require_32_bits(length), one);
      counted_.require(before_.less(i64(before_, 0), length));
      // This is an unsigned minimum, which takes one instruction.
      const Value wanted = builder.convert(offset, Type::Int32);
      const Value is_before = builder.apply(Op::Within, {builder.add(wanted, one), last});
      offset = builder.convert(builder.select(is_before, wanted, last), Type::Int64);
    }
  }

  void carry(Value parameter, Value first, Value next) {
    loop_->parameters.push_back(parameter);
    loop_->operands.push_back(first);
    body_.back().operands.push_back(next);
  }

  // Gives the copy a guard of its own, at which it hands its parameters on.
  void count_iterations() {
    const Value zero = f_.integer(Type::Int32, 0);
    const Value most = require_32_bits(
        before_.apply(Op::Max, {counted_.trip_count(), f_.integer(Type::Int64, 0)}));
    Value trip_count = before_.select(counted_.conditions(), most, zero);
    if (f_.in_lanes)
      trip_count = before_.insert(Op::ReduceMinLanes, {trip_count}, Type::Int32).result();
    const Value done = f_.add_value(Type::Int32);
    Builder top(f_, body_, body_.begin());
    Node& guard = top.construct(Op::If, {top.less(done, trip_count)});
    Builder(f_, guard.regions[0]).exit(guard.label);
    Builder(f_, guard.regions[1]).exit(loop_->label, loop_->parameters);
    carry(done, zero, Builder(f_, body_, std::prev(body_.end())).add(done, top.like(done, 1)));
    loop_->results = values_like(f_, guard.regions[1].back().operands);
    counted_.guard()->operands[0] = f_.boolean(true);
    if (threads_ == Threads::InWarps) derive_counter(done);
  }

  // The old counter is computed from the new, so that the loop has only one.
  void derive_counter(Value done) {
    Value& counter =
        *std::find(loop_->parameters.begin(), loop_->parameters.end(), counted_.counter());
    const auto [first, step] = counted_.first_and_step(counter);
    Builder top(f_, body_, body_.begin());
    const Value reached = top.add(first, top.mul(top.convert(done, Type::Int64), step));
    top.insert(Op::Convert, {reached}).results = {
        std::exchange(counter, f_.add_value(f_.type(counter)))};
  }

  // Given a condition, or if the loop is not counted, the copy runs all of the iterations or none.
  void split(Node original, Value all_passed, Value condition = {}) {
    const Values results = loop_->results;
    const int outer_label = std::exchange(loop_->label, f_.add_label());
    walk(*loop_, [&](Node& node) {
      for (Value& operand : node.operands) {
        const auto assumed = counted_.assumptions().find(operand);
        if (assumed != counted_.assumptions().end()) operand = assumed->second;
      }
    });
    const bool is_counted = !condition && counted_.guard() != nullptr;
    if (is_counted) count_iterations();

    Node& both = before_.construct(Op::Block);
    both.label = outer_label;
    both.results = results;
    Builder inside(f_, both.regions[0]);
    if (is_counted) {
      both.regions[0].splice(both.regions[0].end(), region_, loop_);
      for (std::size_t k = 0; k < original.operands.size(); ++k) {
        Value& first = original.operands[k];
        const Value reached = loop_->results[k];
        first = all_passed ? inside.select(loop_->results[original.operands.size()], reached, first)
                           : reached;
      }
    } else {
      Node& branch = inside.construct(Op::If, {condition ? condition : counted_.conditions()});
      loop_->results.clear();
      branch.regions[0].splice(branch.regions[0].end(), region_, loop_);
      Builder(f_, branch.regions[1]).exit(branch.label);
    }
    original.role = Role::Remainder;
    both.regions[0].push_back(std::move(original));
    inside.exit(outer_label, both.regions[0].back().results);
  }

  Function& f_;
  const DefUse& def_use_;
  Region& region_;
  const Region::iterator loop_;
  Region& body_;
  Builder before_;
  CountedLoop counted_;
  Threads threads_ = Threads::InLanes;
};

// Only the outermost of a nest is copied, so that the code no more than doubles.
void version_directions(Function& function, const UniformityInfo& uniformity, const DefUse& def_use,
                        Region& region) {
  constexpr int kMaxNodes = 400;
  for (auto node = region.begin(); node != region.end();) {
    const auto here = node++;
    if (here->op == Op::Loop && is_within_size(*here, kMaxNodes) && !is_light(*here) &&
        can_copy(def_use, *here) &&
        Versioner(function, def_use, region, here).for_directions(uniformity)) {
      continue;
    }
    for (Region& inner : here->regions) version_directions(function, uniformity, def_use, inner);
  }
}

template <class Version>
void version_all(Function& function, const Version& version) {
  const DefUse def_use(function);
  for_each_innermost_loop(function.body, [&](Region& region, Region::iterator loop) {
    if (can_copy(def_use, *loop)) version(Versioner(function, def_use, region, loop));
  });
}

}  // namespace

void version_loops(Function& function, Threads threads) {
  if (!function.in_lanes)
    return version_all(function, [&](Versioner loop) { loop.for_scalars(threads); });
  version_directions(function, find_uniformity(function, Among::Lanes), DefUse(function),
                     function.body.regions[0]);
  const UniformityInfo uniformity = find_uniformity(function, Among::Lanes);
  version_all(function, [&](Versioner loop) { loop.for_lanes(uniformity); });
}

}  // namespace gk::passes
