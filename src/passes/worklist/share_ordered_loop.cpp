// Load balancing on a GPU for an inner loop that must run in order, such as a sum or a search over
// a node's edges.
//
//   loop (%k < %n, %s) { ... }    =>    until all the block's loops have ended {
//                                         each thread runs a few iterations of its own
//                                         the block or the warp runs ahead in each long one }
//
// A group only passes over iterations that have no effects (see run_ahead.h). The loop's owner runs
// every other one, so stores, failures and exits happen just as they would without sharing. Where a
// group gains little, the owner's turns double in length, which bounds the time that is wasted.
#include <limits>

#include "passes/worklist/run_ahead.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// Most loops end within their first turn, and then cost just one barrier more.
constexpr int kFirstTurn = 32;
// A group's step takes about as long as this many iterations on one thread.
constexpr int kStepCost = 3;
// With fewer iterations left, a loop is not worth the barriers of a block.
constexpr int kLeastForBlock = 2 * kBlockThreads;
constexpr int kLeastForWarp = kWarpSize / 2;
// Longer loops weigh the same as one of this length, so that a block's total fits in 32 bits.
constexpr int kMaxWeight = 1 << 21;

// Whether the trip count comes from the data. If not, neighbouring threads have much the same.
bool is_ragged(const Region& wave, Value trip_count) {
  std::set<Value> loaded;
  const auto is_loaded = [&](Value value) { return loaded.count(value) != 0; };
  for (const Node& outer : wave) {
    walk(outer, [&](const Node& node) {
      if (node.op == Op::Load || is_construct(node.op) ||
          std::any_of(node.operands.begin(), node.operands.end(), is_loaded)) {
        loaded.insert(node.results.begin(), node.results.end());
      }
    });
  }
  return is_loaded(trip_count);
}

// Whether it counts from 0 in steps of 1, and does nothing else at its guard.
bool is_plain_count(const Function& f, const Node& loop) {
  const Region& body = loop.regions[0];
  if (!find_bound(loop) || body.back().op != Op::Next || !f.equals(loop.operands[0], 0) ||
      f.type(loop.operands[0]) != Type::Int64) {
    return false;
  }
  const auto is_increment = [&](const Node& node) {
    return node.op == Op::Add && node.result() == body.back().operands[0] &&
           node.operands[0] == loop.parameters[0] && f.equals(node.operands[1], 1);
  };
  const Region& ending = find_guard(loop)->regions[1];
  const Values outer = free_values(f, loop);
  return std::any_of(body.begin(), body.end(), is_increment) &&
         std::count(outer.begin(), outer.end(), find_bound(loop)) != 0 &&
         std::all_of(ending.begin(), std::prev(ending.end()),
                     [](const Node& node) { return is_pure(node.op); }) &&
         ending.back().op == Op::Exit && ending.back().label == loop.label;
}

bool can_share(Context& cx, const Region& wave, const Node& loop) {
  Function& f = cx.f;
  const auto passes_pointer = [&](const Node& node) {
    return is_jump(node.op) && has_pointer(f, node.operands);
  };
  if (!is_plain_count(f, loop) || !is_ragged(wave, find_bound(loop)) ||
      contains(loop, passes_pointer)) {
    return false;
  }
  const Trial trial(f, loop);
  if (!trial.can_finish() || columns_needed(trial) >= kMaxColumns) return false;
  const Values borrowed = borrowed_from(f, wave, trial.code());
  // A message has these and the price, in a warp's part of one column.
  return !has_pointer(f, borrowed) && borrowed.size() + loop.parameters.size() < kWarpSize;
}

// Gives the loop a single exit, so that it can be lifted. Its first result then tells which way it
// was left, from 1, and the code after it goes there.
void unify_exits(Function& f, Region& region, Region::iterator loop) {
  std::set<int> inner;
  std::vector<Node*> exits;
  std::vector<int> ways = {loop->label};
  std::vector<Values> results = {loop->results};  // For each way.
  const auto way_of = [&](const Node& exit) -> std::size_t {
    return std::find(ways.begin(), ways.end(), exit.label) - ways.begin();
  };
  walk(*loop, [&](Node& node) {
    if (is_construct(node.op) && &node != &*loop) inner.insert(node.label);
    if (node.op != Op::Exit || inner.count(node.label) != 0) return;
    exits.push_back(&node);
    if (way_of(node) < ways.size()) return;
    ways.push_back(node.label);
    results.push_back(values_like(f, node.operands));
  });
  const auto code_of = [&](std::size_t way) {
    return f.integer(Type::Int32, static_cast<std::int64_t>(way) + 1);
  };
  for (Node* exit : exits) {
    std::vector<Values> given(results.size());
    std::transform(results.begin(), results.end(), given.begin(),
                   [&](const Values& values) { return undefined_like(f, values); });
    given[way_of(*exit)] = exit->operands;
    exit->operands = joined({{code_of(way_of(*exit))}, joined(given)});
    exit->label = loop->label;
  }
  const Value code = f.add_value(Type::Int32);
  loop->results = joined({{code}, joined(results)});
  Builder b(f, region, std::next(loop));
  for (std::size_t way = 1; way < ways.size(); ++way)
    when(b, b.equal(code, code_of(way)), [&] { b.exit(ways[way], results[way]); });
}

// Puts the loop into a `for_all` of its trip count, which `lift` knows how to move.
const Node* wrap(Function& f, Region& region, Region::iterator loop) {
  Node& wrapper = Builder(f, region, loop).construct(Op::ForAll, {find_bound(*loop)});
  wrapper.results = std::exchange(loop->results, values_like(f, loop->results));
  wrapper.regions[0].splice(wrapper.regions[0].end(), region, loop);
  Builder(f, wrapper.regions[0]).exit(wrapper.label, loop->results);
  return &wrapper;
}

class OrderedSharing {
 public:
  // The loop has a single exit.
  OrderedSharing(Context& cx, Builder& b, const Region& wave, Node loop, Value trip_count)
      : cx_(cx),
        f_(cx.f),
        b_(b),
        loop_(std::move(loop)),
        trip_count_(trip_count),
        trial_(f_, loop_),
        borrowed_(borrowed_from(f_, wave, trial_.code())) {}

  // Gives the loop's results.
  Values run() {
    const Values running =
        joined({{f_.integer(Type::Int32, 0)}, undefined_like(f_, slice(loop_.results, 1, kToEnd))});
    const std::size_t size = loop_.operands.size();
    const Values initial = joined({{i64(b_, kFirstTurn)}, loop_.operands, running});
    return repeat(b_, initial, [&](const Values& at, const LeaveIf& leave_if) {
      const Values turn = choose(
          b_, is_running(at[1 + size]),
          [&] { return take_turn(slice(at, 1, 1 + size), at[0], running); },
          [&] {
            return joined({undefined_like(f_, loop_.operands), slice(at, 1 + size, kToEnd)});
          });
      const Values results = slice(turn, size, kToEnd);
      const Value goes_on = is_running(results[0]);
      leave_if(b_.not_(ThreadGroup(cx_, b_, kBlockThreads).any(goes_on)), results);
      require_whole_block(cx_, b_);

      Values own = joined({{b_.add(at[0], at[0])}, slice(turn, 0, size)});
      Value left = b_.select(goes_on, b_.sub(trip_count_, turn[0]), i64(b_, 0));
      if (cx_.switches.by_block) own = help(kBlockThreads, kLeastForBlock, left, own);
      if (cx_.switches.by_warp) own = help(kWarpSize, kLeastForWarp, left, own);
      return joined({own, results});
    });
  }

 private:
  static constexpr std::size_t kToEnd = std::numeric_limits<std::size_t>::max();

  static Values slice(const Values& values, std::size_t first, std::size_t end) {
    const auto at = [&](std::size_t k) {
      return values.begin() + static_cast<std::ptrdiff_t>(std::min(k, values.size()));
    };
    return {at(first), at(end)};
  }

  Value is_running(Value code) const { return b_.equal(code, b_.like(code, 0)); }

  // Runs the loop from these parameters, for at most `length` iterations. Gives the parameters, and
  // then the loop's results, which are `running` unless it has ended.
  Values take_turn(Values parameters, Value length, const Values& running) const {
    // Range analysis cannot tell what the group has left in shared memory.
    parameters[0] = b_.apply(Op::Max, {parameters[0], i64(b_, 0)});
    const Value end = b_.apply(Op::Min, {b_.add(parameters[0], length), trip_count_});
    Node& loop = b_.insert(Op::Loop, {}) = clone(f_, loop_);
    loop.operands = parameters;
    walk(loop, [&](Node& node) {
      if (node.op == Op::Exit && node.label == loop.label)
        node.operands = joined({undefined_like(f_, parameters), node.operands});
    });
    loop.results = joined({values_like(f_, parameters), loop.results});

    Region& body = loop.regions[0];
    const auto guard = locate(body, find_guard(loop)).second;
    guard->operands[0] = Builder(f_, body, guard).less(loop.parameters[0], end);
    Builder ending(f_, guard->regions[1], guard->regions[1].begin());
    when(ending, ending.less(loop.parameters[0], trip_count_),
         [&] { ending.exit(loop.label, joined({loop.parameters, running})); });
    return loop.results;
  }

  // A group runs ahead in each loop that has far more iterations `left` than its members' average,
  // and sets `left` to 0 there. `own` is the length of the thread's next turn, and then its loop's
  // parameters.
  Values help(int size, int least, Value& left, const Values& own) const {
    const ThreadGroup group(cx_, b_, size, Role::Converged);
    const Value is_long = b_.less_equal(i64(b_, least), left);
    const auto serve_all = [&] {
      // While the group takes a step in one loop, its members could take so many iterations of all.
      const Value share = b_.convert(b_.apply(Op::Min, {left, i64(b_, kMaxWeight)}), Type::Int32);
      const Value work = b_.mul(group.scan(share, "weights").total, b_.like(share, kStepCost));
      const Value price =
          b_.convert(b_.apply(Op::FloorDiv, {work, b_.apply(Op::Max, {share, b_.like(share, 1)})}),
                     Type::Int64);
      const Value is_due = b_.and_(is_long, b_.less_equal(price, i64(b_, size / 2)));
      const Values served =
          repeat(b_, joined({{is_due}, own}), [&](const Values& at, const LeaveIf& leave_if) {
            const Value owner = group.first(at[0]);
            leave_if(b_.equal(owner, i64(b_, size)), slice(at, 1, kToEnd));
            return serve(group, b_.equal(group.rank(), owner), price, at);
          });
      return joined({{b_.select(is_due, i64(b_, 0), left)}, served});
    };
    const Values helped =
        choose(b_, group.any(is_long), serve_all, [&] { return joined({{left}, own}); });
    left = helped[0];
    return slice(helped, 1, kToEnd);
  }

  // `own` is as for help(), after whether the thread's loop is due to be served.
  Values serve(const ThreadGroup& group, Value is_owner, Value price, Values own) const {
    const Values message =
        broadcast(group, is_owner, joined({borrowed_, {price}, slice(own, 2, kToEnd)}));
    Substitution theirs;
    const std::size_t size = borrowed_.size();
    for (std::size_t k = 0; k < size; ++k) theirs.set(borrowed_[k], message[k]);
    const LoopState start{message[size + 1], slice(message, size + 2, kToEnd)};
    const Advance advance = run_ahead(cx_, b_, group, trial_, theirs, start, message[size]);

    const Value turn = b_.select(b_.less(i64(b_, 0), advance.surplus), i64(b_, 1),
                                 b_.sub(own[1], advance.surplus));
    const Values served =
        joined({{f_.boolean(false), turn, advance.reached.position}, advance.reached.variables});
    for (std::size_t k = 0; k < own.size(); ++k) own[k] = b_.select(is_owner, served[k], own[k]);
    return own;
  }

  Values broadcast(const ThreadGroup& group, Value is_sender, Values values) const {
    const Value words = cx_.column(columns_needed(trial_));
    const auto word = [&](std::size_t k) {
      return b_.add(group.leader(), i64(b_, static_cast<std::int64_t>(k)));
    };
    when(b_, is_sender, [&] {
      for (std::size_t k = 0; k < values.size(); ++k) store_word(b_, words, word(k), values[k]);
    });
    group.synchronise();
    for (std::size_t k = 0; k < values.size(); ++k)
      values[k] = load_word(b_, f_.type(values[k]), words, word(k));
    return values;
  }

  Context& cx_;
  Function& f_;
  Builder& b_;
  const Node loop_;
  const Value trip_count_;  // 0 for a thread that does not come to the loop.
  const Trial trial_;
  const Values borrowed_;
};

}  // namespace

void share_ordered_loop(Context& cx, Region& wave, const Node* loop) {
  Function& f = cx.f;
  if (!(cx.switches.by_block || cx.switches.by_warp) || !can_share(cx, wave, *loop)) return;
  const auto [region, place] = locate(wave, loop);
  unify_exits(f, *region, place);
  const auto wrapper = lift(f, wave, wrap(f, *region, place));

  Builder b(f, wave, wrapper);
  const Values results = OrderedSharing(cx, b, wave, *loop, wrapper->operands[0]).run();
  Substitution shared;
  for (std::size_t k = 0; k < results.size(); ++k) shared.set(wrapper->results[k], results[k]);
  for (auto node = wave.erase(wrapper); node != wave.end(); ++node) shared.apply(*node);
}

}  // namespace gk::passes::worklist
