// Unrolling for memory-level parallelism, on a GPU. An innermost counted loop is preceded by a copy
// that runs several iterations at once, and issues all their loads before it uses any.
//
//   loop (%p) {                     loop (%p) {
//     %a = load %p, 0                 %a = load %p, 0;  %b = load %p + 8, 0
//     store ..., exp %a       =>      store ..., exp %a;  store ..., exp %b
//     next %p + 8                     next %p + 16
//   }                               }
//                                   the original loop, for what is left
//
// NVIDIA's assembler does this well for most bodies with no branch, so those are left to it.
#include <algorithm>
#include <cstdint>
#include <set>

#include "analysis/counted_loop.h"
#include "analysis/effects.h"
#include "analysis/uniformity.h"
#include "ir/rewrite.h"
#include "ir/structured.h"
#include "passes/scalar/passes.h"

namespace gk::passes {
namespace {

using namespace ir;

class Unroller {
 public:
  Unroller(Function& function, const DefUse& def_use, const UniformityInfo& uniformity,
           Region& region, Region::iterator loop)
      : f_(function),
        def_use_(def_use),
        uniformity_(uniformity),
        loop_(*loop),
        b_(function, region, loop),
        counted_(function, def_use, region, loop) {}

  void run() {
    // LLVM unrolls a constant trip count fully, which keeps local arrays in registers.
    if (!has_plain_guard() || f_.is_constant(counted_.trip_count())) return;
    constexpr std::int64_t kMaxStep = 1 << 24;  // So that several steps fit an i32.
    if (f_[step_of(counted_.counter())->operands[1]].integer > kMaxStep) return;
    for (const Node& node : loop_.regions[0]) {
      if (&node != counted_.guard() && node.op != Op::Next) body_.push_back(&node);
    }
    if (!std::all_of(body_.begin(), body_.end(), [&](const Node* node) { return allows(*node); }))
      return;
    if (!has_branch() && !is_reduction()) return;
    find_early_nodes();
    if (const int factor = choose_factor(); factor > 1) unroll(factor);
  }

 private:
  bool has_plain_guard() const {
    const Node* guard = counted_.guard();
    return guard != nullptr && guard->results.empty() && guard->regions[0].size() == 1 &&
           ends_in_exit(guard->regions[0], *guard);
  }

  bool is_users() const { return loop_.site != 0 || loop_.runs_user_code; }

  // In machine code.
  bool has_branch() const {
    return contains(loop_, [&](const Node& node) {
      if (node.op == Op::If) return &node != counted_.guard();
      const bool divides = node.op == Op::FloorDiv || node.op == Op::FloorMod;
      if (divides) return !f_.is_constant(node.operands[1]) || is_real(f_.type(node.result()));
      return node.op == Op::Div || node.op == Op::Sqrt || node.op == Op::Math ||
             node.op == Op::Check || node.op == Op::Warn || node.op == Op::Atomic;
    });
  }

  // To save registers, the assembler would put each load of a compensated sum just before its use.
  bool is_reduction() const {
    return !is_users() && std::any_of(loop_.parameters.begin(), loop_.parameters.end(),
                                      [&](Value value) { return is_real(f_.type(value)); });
  }

  // Checks may change places only in the compiler's own loops, whose iterations have no order.
  bool allows(const Node& outer) const {
    const Effects effects = effects_of(outer);
    if (effects.escapes || (effects.fails && is_users())) return false;
    return !contains(outer, [](const Node& node) {
      return node.op == Op::Barrier || node.op == Op::Ballot || node.op == Op::Shuffle ||
             node.op == Op::Fence || node.op == Op::Call;
    });
  }

  // The node that adds an invariant to a parameter for the next iteration, or null.
  const Node* step_of(Value value) const {
    const Values& parameters = loop_.parameters;
    const auto found = std::find(parameters.begin(), parameters.end(), value);
    if (found == parameters.end() || is_real(f_.type(value))) return nullptr;
    const Node* step = def_use_.definition(next_of(loop_)->operands[found - parameters.begin()]);
    const bool adds = step != nullptr && (step->op == Op::Add || step->op == Op::Advance);
    return adds && step->operands[0] == value && counted_.is_invariant(step->operands[1]) ? step
                                                                                          : nullptr;
  }

  Value base_of(Value pointer) const {
    if (step_of(pointer) != nullptr) pointer = def_use_.sources(pointer)[0];
    while (const Node* step = def_use_.definition(pointer, Op::Advance))
      pointer = step->operands[0];
    return pointer;
  }

  const Parameter* argument_of(Value pointer) const {
    const Value base = base_of(pointer);
    const auto found = std::find_if(f_.parameters.begin(), f_.parameters.end(),
                                    [&](const Parameter& given) { return given.value == base; });
    return found != f_.parameters.end() ? &*found : nullptr;
  }

  // Whether it reads an argument's element that no store before it in the loop can have changed.
  bool can_load_early(const Node& load) const {
    const Parameter* array = argument_of(load.operands[0]);
    if (array == nullptr || array->read_only) return array != nullptr;
    const Node* step = step_of(load.operands[0]);
    const bool moves_on = step != nullptr && f_.is_constant(step->operands[1]) &&
                          !f_.equals(step->operands[1], 0) && f_.is_constant(load.operands[1]);
    bool is_after_load = false;
    return !contains(loop_, [&](const Node& node) {
      is_after_load = is_after_load || &node == &load;
      if (node.op != Op::Store && node.op != Op::Atomic) return false;
      if (node.operands[0] == load.operands[0] && node.operands[1] == load.operands[1])
        return !moves_on || !is_after_load;
      if (def_use_.definition(base_of(node.operands[0]), Op::Allocate) != nullptr) return false;
      const Parameter* written = argument_of(node.operands[0]);
      return written == nullptr || written == array || written->may_alias || array->may_alias;
    });
  }

  bool can_run_early(const Node& outer) const {
    return outer.op == Op::Check || !contains(outer, [&](const Node& node) {
             if (node.op == Op::Load) return !can_load_early(node);
             return !is_pure(node.op) && !is_construct(node.op) && node.op != Op::Exit;
           });
  }

  // These are the loads that need nothing from earlier iterations, with the checks that come before
  // them and the arithmetic that feeds either. What all threads load is likely to be in the cache.
  void find_early_nodes() {
    IdSet late;
    for (const Value parameter : loop_.parameters) {
      if (step_of(parameter) == nullptr) late.insert(parameter.id);
    }
    std::vector<const Node*> movable;
    for (const Node* node : body_) {
      if (can_run_early(*node) &&
          !uses_any(*node, [&](Value value) { return late.contains(value.id); })) {
        movable.push_back(node);
        continue;
      }
      if (effects_of(*node).fails) break;  // The loads after it may rely on it.
      for (const Value result : node->results) late.insert(result.id);
    }
    IdSet needed;
    for (auto node = movable.rbegin(); node != movable.rend(); ++node) {
      const Values& results = (*node)->results;
      const bool loads = contains(**node, [&](const Node& inner) {
        return inner.op == Op::Load && !uniformity_[inner.result()].uniform();
      });
      loads_ += loads ? 1 : 0;
      if (!loads && !((*node)->op == Op::Check && loads_ > 0) &&
          std::none_of(results.begin(), results.end(),
                       [&](Value result) { return needed.contains(result.id); })) {
        continue;
      }
      early_.insert(*node);
      for (const Value value : free_values(f_, **node)) needed.insert(value.id);
    }
  }

  // Loaded values take registers until they are used, and each copy takes time to compile.
  int choose_factor() const {
    constexpr int kMaxFactor = 4;
    constexpr int kMaxLoads = 8;
    constexpr int kMaxSize = 200;
    constexpr int kSizeOfMath = 40;
    int size = 0;
    walk(loop_, [&](const Node& node) { size += node.op == Op::Math ? kSizeOfMath : 1; });
    int factor = contains(loop_, Op::Load) ? kMaxFactor : 1;
    while (factor > 1 && (factor * loads_ > kMaxLoads || factor * size > kMaxSize)) factor /= 2;
    return factor;
  }

  // The copy runs while the last of its iterations would pass the guard.
  void unroll(int factor) {
    const Node& test = *def_use_.definition(counted_.guard()->operands[0]);
    const Value counter = counted_.counter();
    const std::int64_t reach = (factor - 1) * f_[step_of(counter)->operands[1]].integer;
    const Value bound = test.operands[1];
    const Type type = f_.type(bound);
    const std::int64_t least = type == Type::Int32 ? INT32_MIN : INT64_MIN;
    const Value lowered = b_.sub(b_.apply(Op::Max, {bound, f_.integer(type, least + reach)}),
                                 f_.integer(type, reach));
    const auto place = std::find(loop_.parameters.begin(), loop_.parameters.end(), counter) -
                       loop_.parameters.begin();
    loop_.operands = repeat(b_, loop_.operands, [&](const Values& state, const LeaveIf& leave_if) {
      leave_if(b_.not_(b_.apply(test.op, {b_.convert(state[place], type), lowered})), state);
      return iterations(factor, state);
    });
    loop_.role = Role::Remainder;
  }

  Values iterations(int factor, Values state) {
    const Values& parameters = loop_.parameters;
    std::vector<Cloner> copies(factor, Cloner(f_, f_));
    for (std::size_t k = 0; k < parameters.size(); ++k) {
      const Node* step = step_of(parameters[k]);
      if (step == nullptr) continue;
      for (Cloner& copy : copies) {
        copy.set(parameters[k], state[k]);
        state[k] = b_.insert(step->op, {state[k], step->operands[1]}, f_.type(state[k])).result();
      }
    }
    for (const Node* node : body_) {
      if (early_.count(node) == 0) continue;
      for (Cloner& copy : copies) copy.copy(b_, *node);
    }
    Values carried = state;
    for (Cloner& copy : copies) {
      for (std::size_t k = 0; k < parameters.size(); ++k) {
        if (step_of(parameters[k]) == nullptr) copy.set(parameters[k], carried[k]);
      }
      for (const Node* node : body_) {
        if (early_.count(node) == 0) copy.copy(b_, *node);
      }
      carried = copy(next_of(loop_)->operands);
    }
    return carried;
  }

  Function& f_;
  const DefUse& def_use_;
  const UniformityInfo& uniformity_;
  Node& loop_;
  Builder b_;
  CountedLoop counted_;
  std::vector<const Node*> body_;  // All but the guard and the `next`.
  std::set<const Node*> early_;
  int loads_ = 0;  // Among the early nodes.
};

}  // namespace

void unroll_loops(Function& function) {
  if (!uses(function, Op::Loop)) return;
  const DefUse def_use(function);
  const UniformityInfo uniformity = find_uniformity(function, Among::Block);
  for_each_innermost_loop(function.body, [&](Region& region, Region::iterator loop) {
    if (loop->role != Role::Remainder) Unroller(function, def_use, uniformity, region, loop).run();
  });
}

}  // namespace gk::passes
