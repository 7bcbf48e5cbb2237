// Load balancing for an inner `for_all` on a GPU. Its iterations go to a block, to a warp or to
// single threads, according to its trip count.
//
//   for_all %e < degree(%v)    =>    each thread publishes degree(%v) and %v; barrier
//     f(%v, %e)                      the block shares out the calls of f
#include "passes/worklist/thread_group.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// The columns of shared memory. The values that the loops borrow come last.
enum Column : std::uint8_t { kCounts, kStarts, kBorrowed };

// The threads of a block share out the iterations of their inner loops.
class Sharing {
 public:
  Sharing(Context& cx, Builder& b, const Node& loop, Values borrowed)
      : cx_(cx),
        b_(b),
        loop_(loop),
        borrowed_(std::move(borrowed)),
        block_(cx, b, kBlockThreads),
        thread_(block_.rank()),
        lane_(b.and_(thread_, i64(b, kWarpSize - 1))),
        warp_(b.apply(Op::FloorDiv, {thread_, i64(b, kWarpSize)})) {}

  // All that threads tell each other is told before any iteration runs, and so before one can fail.
  void run() {
    const Switches& switches = cx_.switches;
    require_whole_block(cx_, b_);
    Value rest = b_.apply(Op::Max, {loop_.operands[0], i64(b_, 0)});
    b_.store(cx_.column(kCounts), thread_, rest);
    for (std::size_t k = 0; k < borrowed_.size(); ++k)
      store_word(b_, published(k), thread_, borrowed_[k]);
    const auto take_from = [&](int least) {
      const Value is_long = b_.less_equal(i64(b_, least), rest);
      rest = b_.select(is_long, i64(b_, 0), rest);
      return cx_.meet(b_, Op::Ballot, is_long);
    };
    const Value longest = cx_.shared("longest", Type::Int64, kBlockThreads / kWarpSize);
    if (switches.by_block) {
      const Value owners = take_from(kBlockThreads);
      when(b_, b_.equal(lane_, i64(b_, 0)), [&] { b_.store(longest, warp_, owners); });
    }
    const Value long_in_warp = switches.by_warp ? take_from(kWarpSize) : Value{};
    const Scan scan = switches.by_iteration ? block_.scan(rest, "iterations") : Scan{};
    if (switches.by_iteration) b_.store(cx_.column(kStarts), thread_, scan.before);
    block_.synchronise();

    if (switches.by_block) {
      count(b_, i64(b_, 0), i64(b_, kBlockThreads / kWarpSize), i64(b_, 1), [&](Value warp) {
        stride_over(warp, b_.load(Type::Int64, longest, warp), thread_, kBlockThreads);
      });
    }
    if (switches.by_warp) stride_over(warp_, long_in_warp, lane_, kWarpSize);
    if (switches.by_iteration) {
      share_short_loops(scan.total);
    } else {
      count(b_, i64(b_, 0), rest, i64(b_, 1), [&](Value position) { iteration(position, {}); });
    }
    block_.synchronise();
  }

 private:
  Value published(std::size_t k) const { return cx_.column(kBorrowed + k); }

  Substitution borrow(Value owner) const {
    Substitution theirs;
    for (std::size_t k = 0; k < borrowed_.size(); ++k)
      theirs.set(borrowed_[k], load_word(b_, cx_.f.type(borrowed_[k]), published(k), owner));
    return theirs;
  }

  void iteration(Value position, const Substitution& theirs) const {
    Node copy = clone(cx_.f, loop_);
    theirs.apply(copy);
    place_iteration(b_, std::move(copy), position, cx_.f.boolean(true));
  }

  // A group runs, one after another, the loops of the lanes of `warp` that have a bit in `owners`.
  void stride_over(Value warp, Value owners, Value rank, int group) const {
    repeat(b_, {owners}, [&](const Values& left, const LeaveIf& leave_if) {
      leave_if(b_.equal(left[0], i64(b_, 0)), {});
      const Value owner = b_.add(b_.mul(warp, i64(b_, kWarpSize)), lowest_bit(b_, left[0]));
      const Substitution theirs = borrow(owner);
      count(b_, rank, b_.load(Type::Int64, cx_.column(kCounts), owner), i64(b_, group),
            [&](Value position) { iteration(position, theirs); });
      return Values{b_.and_(left[0], b_.sub(left[0], i64(b_, 1)))};
    });
  }

  // The short loops are laid end to end, and each thread finds whose its iterations are.
  void share_short_loops(Value total) const {
    const auto start = [&](Value thread) {
      return b_.load(Type::Int64, cx_.column(kStarts), thread);
    };
    count(b_, thread_, total, i64(b_, kBlockThreads), [&](Value place) {
      const Value beyond = search(b_, i64(b_, kBlockThreads),
                                  [&](Value thread) { return b_.less(place, start(thread)); });
      const Value owner = b_.sub(beyond, i64(b_, 1));
      const Value position = b_.sub(place, start(owner));
      iteration(position, borrow(owner));
    });
  }

  Context& cx_;
  Builder& b_;
  const Node& loop_;
  const Values borrowed_;
  const ThreadGroup block_;
  const Value thread_;
  const Value lane_;
  const Value warp_;
};

}  // namespace

void share_parallel_loop(Context& cx, Region& wave, const Node* loop) {
  const auto borrowed = [&] { return borrowed_from(cx.f, wave, *loop); };
  const Values values = borrowed();
  if (!cx.switches.balances() || kBorrowed + values.size() > kMaxColumns ||
      has_pointer(cx.f, values)) {
    return;
  }
  const auto lifted = lift(cx.f, wave, loop);
  Builder b(cx.f, wave, lifted);
  Sharing(cx, b, *loop, borrowed()).run();
  wave.erase(lifted);
}

}  // namespace gk::passes::worklist
