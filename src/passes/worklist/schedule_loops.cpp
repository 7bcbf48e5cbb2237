// Nested parallelism on a GPU: outer loops are spread over the grid, and inner ones are balanced
// over a block, a warp or single threads, according to their trip counts.
//
//   for_all %v < %n {               for each wave of the grid {
//     for_all %e < degree(%v)  =>     each thread publishes degree(%v); barrier
//       f(%v, %e) }                   the block shares out the calls of f }
//
// An outer loop goes in waves of one iteration for each thread, and every thread of a block takes
// part in every wave. So its threads can meet wherever `lift` has brought the code together.
#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// Each takes a word of shared memory for each thread.
constexpr std::size_t kMaxPublished = 18;

// The inner loops that an iteration runs at most once, and its barriers, in their order.
void find_meetings(const Region& region, std::vector<const Node*>& found) {
  for (const Node& node : region) {
    if (node.op == Op::ForAll || is(node, WorklistOp::Barrier)) found.push_back(&node);
    if (node.op != Op::If && node.op != Op::Block) continue;
    for (const Region& inner : node.regions) find_meetings(inner, found);
  }
}

// The values that an inner loop takes from the iteration around it.
Values borrowed(const Function& f, const Region& wave, const Node& loop) {
  const Region& body = loop.regions[0];
  const std::set<Value> outside = used_by(f, wave.begin(), wave.end());
  Values values;
  for (const Value value : used_by(f, body.begin(), body.end())) {
    if (outside.count(value) == 0 && value != loop.parameters[0]) values.push_back(value);
  }
  return values;
}

// The threads of a block share out the iterations of their inner loops.
class Sharing {
 public:
  Sharing(Context& cx, Builder& b, const Node& loop, Values borrowed)
      : cx_(cx),
        b_(b),
        loop_(loop),
        borrowed_(std::move(borrowed)),
        thread_(b.convert(b.geometry(Geometry::ThreadIndex, 0), Type::Int64)),
        lane_(b.and_(thread_, i64(b, kWarpSize - 1))),
        warp_(b.apply(Op::FloorDiv, {thread_, i64(b, kWarpSize)})) {}

  // All that threads tell each other is told before any iteration runs, and so before one can fail.
  void run() {
    const Switches& switches = cx_.switches;
    const Value present = cx_.meet(b_, Op::Barrier, cx_.f.boolean(true));
    when(b_, b_.less(present, b_.like(present, kBlockThreads)), [&] { b_.exit(cx_.f.body.label); });
    Value rest = b_.apply(Op::Max, {loop_.operands[0], i64(b_, 0)});
    b_.store(words("counts"), thread_, rest);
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
    const Scan scan = switches.by_iteration ? scan_block(cx_, b_, rest, "iterations") : Scan{};
    if (switches.by_iteration) b_.store(words("starts"), thread_, scan.before);
    cx_.meet(b_, Op::Barrier);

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
    cx_.meet(b_, Op::Barrier);
  }

 private:
  Value words(const std::string& name) const {
    const Value words = cx_.shared(name, Type::Int64, kBlockThreads);
    cx_.f[words].array = kUntypedBuffer;
    return words;
  }
  Value published(std::size_t k) const { return words("published" + std::to_string(k)); }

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

  // A team runs, one after another, the loops of the lanes of `warp` that have a bit in `owners`.
  void stride_over(Value warp, Value owners, Value rank, int team) const {
    const Value one = i64(b_, 1);
    repeat(b_, {b_.mul(warp, i64(b_, kWarpSize)), owners},
           [&](const Values& at, const LeaveIf& leave_if) {
             leave_if(b_.equal(at[1], i64(b_, 0)), {});
             when(b_, b_.equal(b_.and_(at[1], one), one), [&] {
               const Substitution theirs = borrow(at[0]);
               count(b_, rank, b_.load(Type::Int64, words("counts"), at[0]), i64(b_, team),
                     [&](Value position) { iteration(position, theirs); });
             });
             return Values{b_.add(at[0], one), b_.apply(Op::ShiftRight, {at[1], one})};
           });
  }

  // The short loops are laid end to end, and each thread finds whose its iterations are.
  void share_short_loops(Value total) const {
    const auto start = [&](Value thread) { return b_.load(Type::Int64, words("starts"), thread); };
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
  const Value thread_;
  const Value lane_;
  const Value warp_;
};

void bring_together(Context& cx, Region& wave) {
  std::vector<const Node*> meetings;
  find_meetings(wave, meetings);
  for (const Node* meeting : meetings) {
    if (meeting->op != Op::ForAll) {
      lift(cx.f, wave, meeting);
      continue;
    }
    // Another thread cannot reach a local array.
    const Values values = borrowed(cx.f, wave, *meeting);
    const auto is_pointer = [&](Value value) { return cx.f.type(value) == Type::Pointer; };
    if (!cx.switches.balances() || values.size() > kMaxPublished ||
        std::any_of(values.begin(), values.end(), is_pointer)) {
      continue;
    }
    const auto loop = lift(cx.f, wave, meeting);
    Builder b(cx.f, wave, loop);
    Sharing(cx, b, *loop, borrowed(cx.f, wave, *loop)).run();
    wave.erase(loop);
  }
}

void spread(Context& cx, Builder& b, Node& loop) {
  const auto wide = [&](Geometry which) { return b.convert(b.geometry(which, 0), Type::Int64); };
  const Gatherer gatherer(cx, b, loop);
  const Value length = loop.operands[0];
  const Value ahead = b.mul(wide(Geometry::BlockIndex), i64(b, kBlockThreads));
  const Value threads = b.mul(wide(Geometry::GridSize), i64(b, kBlockThreads));
  // Where the grid meets, even a block with nothing to do must come.
  const bool grid_meets = contains(loop, WorklistOp::Barrier);
  count(b, grid_meets ? i64(b, 0) : ahead, length, threads, [&](Value first) {
    Region wave;
    Builder inside(cx.f, wave);
    const Value thread = inside.convert(inside.geometry(Geometry::ThreadIndex, 0), Type::Int64);
    const Value position = inside.add(grid_meets ? b.add(first, ahead) : first, thread);
    place_iteration(inside, std::move(loop), position, inside.less(position, length));
    bring_together(cx, wave);
    b.region().splice(b.region().end(), wave);
    gatherer.flush_together(b);
    if (grid_meets) insert(b, WorklistOp::Barrier);
  });
  gatherer.finish(b);
}

}  // namespace

void schedule_loops(Context& cx) {
  replace_nodes(
      cx.f, cx.f.body.regions[0], [](const Node& node) { return node.op == Op::ForAll; },
      [&](Builder& b, Node& loop) { spread(cx, b, loop); });
}

}  // namespace gk::passes::worklist
