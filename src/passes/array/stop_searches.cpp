// Early exits. A search in the host code runs in blocks of growing size, and stops when no later
// iteration can change its results. So its time is proportional to the position of the first hit,
// and each block is still a parallel loop.
//
//   %s = parallel_for %i < %n {         loop (%start = 0, %size = 1024, %s = least) {
//     reduce max (convert %hit)   =>      %t = parallel_for %i < %size { ... at %start + %i }
//   }                                     if (%t == 1 or it was the last) exit; next ... }
//
// A loop that can fail or warn is left alone, since R computes all the elements before it searches.
#include "analysis/cost.h"
#include "analysis/def_use.h"
#include "analysis/effects.h"
#include "passes/array/choose_methods.h"
#include "passes/array/monoid.h"
#include "passes/array/passes.h"

namespace gk::array_passes {
namespace {

constexpr std::int64_t kFirstBlock = 1024;
constexpr std::int64_t kGrowth = 8;

// A bound on an integer: a constant, or that much more than the loop's index.
struct Bound {
  std::int64_t constant;
  bool adds_index;
};

class SearchStopper {
 public:
  SearchStopper(Function& function, Placement placement)
      : f_(function), placement_(placement), def_use_(function) {
    walk(f_.body, [&](const Node& node) {
      for (const Value value : node.operands) {
        if (def_use_.definition(value, Op::ParallelFor) != nullptr) users_[value].push_back(&node);
      }
    });
  }

  bool run() {
    find_searches(f_.body);
    for (const Search& search : searches_) run_in_blocks(search);
    return !searches_.empty();
  }

 private:
  struct Result {
    const Node* yield;
    std::optional<Bound> best;  // Of a reduction: no iteration gives a better value.
  };

  struct Search {
    Region* region;
    Region::iterator loop;
    std::vector<Result> results;
  };

  // The least that the value can be, or the greatest.
  std::optional<Bound> bound_of(Value value, const Node& loop, bool is_least) const {
    if (is_real(f_.type(value))) return std::nullopt;
    if (f_.is_constant(value)) return Bound{f_[value].integer, false};
    if (f_.type(value) == Type::Bool) return Bound{is_least ? 0 : 1, false};
    if (value == loop.parameters[0] && is_least) return Bound{0, true};
    const Node* node = def_use_.definition(value);
    if (node == nullptr) return std::nullopt;
    const auto operand = [&](std::size_t k) { return bound_of(node->operands[k], loop, is_least); };
    if (node->op == Op::Convert) return operand(0);
    if (node->op != Op::Add && node->op != Op::Select) return std::nullopt;
    const std::optional<Bound> x = operand(node->operands.size() - 2);
    const std::optional<Bound> y = operand(node->operands.size() - 1);
    if (!x || !y) return std::nullopt;
    if (node->op == Op::Select) {
      return Bound{
          is_least ? std::min(x->constant, y->constant) : std::max(x->constant, y->constant),
          x->adds_index && y->adds_index};
    }
    Bound sum{0, x->adds_index || y->adds_index};
    if (__builtin_add_overflow(x->constant, y->constant, &sum.constant)) return std::nullopt;
    return sum;
  }

  // Whether a use of a filter or a count asks only for the first hit, or whether there is one.
  bool needs_only_first(const Node& user) const {
    const Values& in = user.operands;
    switch (user.op) {
      case Op::Free:
        return true;
      case Op::Load:
        return f_.equals(in[1], 0);
      case Op::Equal:
        return f_.equals(in[0], 0) || f_.equals(in[1], 0);
      case Op::Less:
        return f_.equals(in[0], 0) || f_.equals(in[1], 1);
      case Op::LessEqual:
      case Op::Within:
        return f_.equals(in[0], 1) || f_.equals(in[1], 0);
      default:
        return false;
    }
  }

  // Empty unless it is a search.
  std::vector<Result> results_of(const Node& loop) {
    const Value rows = loop.operands[0];
    if (!f_.equals(loop.operands[1], 1) ||
        (f_.is_constant(rows) && f_[rows].integer <= kFirstBlock))
      return {};
    const passes::Effects does = passes::effects_of(loop);
    if (does.fails || does.warns || does.acts || yields(loop, Op::Scan)) return {};
    std::vector<Result> results;
    for (std::size_t k = 0; k < loop.results.size(); ++k) {
      Result result{def_use_.definition(loop.regions[0].back().operands[k]), {}};
      const Node& yield = *result.yield;
      if (yield.op == Op::Reduce) {
        const Monoid monoid = yield.get<Monoid>();
        if (monoid == Monoid::Min || monoid == Monoid::Max)
          result.best = bound_of(yield.operands[1], loop, monoid == Monoid::Min);
        if (!result.best) return {};
      } else if (yield.op == Op::Count || is_filter(f_, yield)) {
        for (const Node* user : users_[loop.results[k]]) {
          if (!needs_only_first(*user)) return {};
        }
      } else {
        return {};
      }
      results.push_back(result);
    }
    return has_one_counted_condition(results) ? results : std::vector<Result>{};
  }

  // Filters and counts give what the last block found, so the first hit must end the search.
  static bool has_one_counted_condition(const std::vector<Result>& results) {
    const auto is_of = [&](Op op) {
      return [op](const Result& result) { return result.yield->op == op; };
    };
    const auto count = std::find_if(results.begin(), results.end(), is_of(Op::Count));
    if (count == results.end())
      return std::all_of(results.begin(), results.end(), is_of(Op::Reduce));
    return std::all_of(results.begin(), results.end(), [&](const Result& result) {
      return !result.best && result.yield->operands[0] == count->yield->operands[0];
    });
  }

  void find_searches(Node& construct) {
    for (Region& region : construct.regions) {
      for (auto node = region.begin(); node != region.end(); ++node) {
        if (node->op != Op::ParallelFor) {
          if (node->role != Role::Fused) find_searches(*node);
        } else if (std::vector<Result> results = results_of(*node); !results.empty()) {
          searches_.push_back({&region, node, std::move(results)});
        }
      }
    }
  }

  // A GPU would wait after each block, so it searches everything at once.
  Value first_size(Builder& b, const Node& loop) const {
    const Value rows = loop.operands[0];
    if (placement_ == Placement::Cpu) return i64(b, kFirstBlock);
    const Value work = b.mul(b.convert(rows, Type::Double),
                             f_.real(Type::Double, passes::iteration_cost(f_, loop)));
    return choose(b, runs_on(b, Runner::Gpu, work), [&] { return rows; }, i64(b, kFirstBlock));
  }

  // A copy of the loop for the iterations from `start` to below `end`.
  Values run_block(Builder& b, const Node& loop, Value start, Value end) const {
    const Value size = b.sub(end, start);
    Node& block = Cloner(f_, f_).copy(b, loop);
    block.operands[0] = size;
    Region& body = block.regions[0];
    const Value row = std::exchange(block.parameters[0], f_.add_value(Type::Int64));
    Substitution shifted;
    shifted.set(row, Builder(f_, body, body.begin()).add(block.parameters[0], start));
    shifted.apply(block);
    return block.results;
  }

  void run_in_blocks(const Search& search) {
    const Node& loop = *search.loop;
    const Value rows = loop.operands[0];
    Builder b(f_, *search.region, search.loop);
    Values initial = {i64(b, 0), first_size(b, loop)};
    for (const Result& result : search.results) {
      if (result.best) initial.push_back(Operator::of(f_, *result.yield).neutral(f_)[0]);
    }
    const Values results = repeat(b, initial, [&](const Values& state, const LeaveIf& leave_if) {
      const Value end = b.apply(Op::Min, {b.add(state[0], state[1]), rows});
      Values found = run_block(b, loop, state[0], end);
      Values next = {end, b.mul(state[1], i64(b, kGrowth))};
      Value is_settled = f_.boolean(true);
      for (std::size_t k = 0; k < found.size(); ++k) {
        const auto& [yield, best] = search.results[k];
        if (yield->op == Op::Count) is_settled = b.less(b.like(found[k], 0), found[k]);
        if (!best) continue;
        const bool is_least = yield->get<Monoid>() == Monoid::Min;
        found[k] = b.apply(is_least ? Op::Min : Op::Max, {state[next.size()], found[k]});
        next.push_back(found[k]);
        const Value so_far = b.convert(found[k], Type::Int64);
        const Value limit = b.add(i64(b, best->constant), best->adds_index ? end : i64(b, 0));
        is_settled = b.and_(is_settled,
                            is_least ? b.less_equal(so_far, limit) : b.less_equal(limit, so_far));
      }
      leave_if(b.or_(is_settled, b.less_equal(rows, end)), found);
      for (const Value value : found) {
        if (f_.type(value) == Type::Pointer) b.insert(Op::Free, {value});
      }
      return next;
    });
    Substitution same;
    for (std::size_t k = 0; k < results.size(); ++k) same.set(loop.results[k], results[k]);
    search.region->erase(search.loop);
    same.apply(f_.body);
  }

  Function& f_;
  const Placement placement_;
  const passes::DefUse def_use_;
  std::map<Value, std::vector<const Node*>> users_;  // Of the results of parallel loops.
  std::vector<Search> searches_;
};

}  // namespace

bool stop_searches(Function& function, const Job& job) {
  return SearchStopper(function, job.options.placement).run();
}

}  // namespace gk::array_passes
