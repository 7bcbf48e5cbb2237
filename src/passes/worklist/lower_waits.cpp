// Lowers barriers across the grid, and waits for locks.
//
//   worklist barrier    =>    barrier; thread 0 counts its block in and spins; barrier
//   worklist wait       =>    if (a thread has failed) exit the kernel
//
// On the CPU one thread runs the program, so a barrier is simply dropped. No wait outlasts the
// thread that it is for: each also ends when a thread has failed or ended.
#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

Value watch(Builder& b, Value control, std::int64_t word) {
  return atomic(b, Atomic::Read, Type::Int64, control, i64(b, word));
}

Value is_raised(Builder& b, Value control, std::int64_t word) {
  return b.less(i64(b, 0), watch(b, control, word));
}

// Each barrier adds this much to the count of arrivals, whatever the number of blocks, as the first
// block makes up the difference. So a block finds its goal by rounding up, with no division.
constexpr std::int64_t kArrivalsPerBarrier = 1 << 20;

// One thread of each block counts it in, and waits for the count of all. Gives whether it came.
Value wait_for_blocks(const Context& cx, Builder& b) {
  const Value control = cx.control;
  const std::int64_t arrivals = GK_WORD(Control, arrivals);
  const Value blocks = b.convert(b.geometry(Geometry::GridSize, 0), Type::Int64);
  const Value block = b.geometry(Geometry::BlockIndex, 0);
  const Value weight = b.select(b.equal(block, b.like(block, 0)),
                                b.sub(i64(b, kArrivalsPerBarrier + 1), blocks), i64(b, 1));
  fence(b);
  const Value earlier = atomic(b, Atomic::Add, Type::Int64, control, i64(b, arrivals), {weight});
  const Value goal = b.add(b.or_(earlier, i64(b, kArrivalsPerBarrier - 1)), i64(b, 1));
  const auto all_came = [&] { return b.less_equal(goal, watch(b, control, arrivals)); };
  repeat(b, {}, [&](const Values& /*none*/, const LeaveIf& leave_if) {
    leave_if(b.or_(all_came(), is_raised(b, control, GK_WORD(Control, has_failed))), {});
    when(b, is_raised(b, control, GK_WORD(Control, has_ended)), [&] {
      fence(b);
      b.check(all_came(), cx.site);
    });
    return Values{};
  });
  fence(b);
  return b.not_(is_raised(b, control, GK_WORD(Control, has_failed)));
}

}  // namespace

void raise_flag(Builder& b, Value control, std::int64_t word) {
  atomic(b, Atomic::Write, Type::Int64, control, i64(b, word), {i64(b, 1)});
}

void lower_waits(Function& function, const Context& cx) {
  replace_nodes(
      function, function.body.regions[0], [](const Node& node) { return node.op == Op::Worklist; },
      [&](Builder& b, Node& node) {
        const auto end_thread = [&] { b.exit(function.body.label); };
        if (is(node, WorklistOp::Wait))
          return when(b, is_raised(b, cx.control, GK_WORD(Control, has_failed)), end_thread);
        ensure(is(node, WorklistOp::Barrier), "only waits are left of a worklist program");
        if (!cx.is_resident) return;
        cx.meet(b, Op::Barrier);
        const Value goes_on = choose(
            b, is_first_thread(b), [&] { return wait_for_blocks(cx, b); }, function.boolean(false));
        const Value votes = cx.meet(b, Op::Barrier, goes_on);
        when(b, b.equal(votes, b.like(votes, 0)), end_thread);
      });
}

}  // namespace gk::passes::worklist
