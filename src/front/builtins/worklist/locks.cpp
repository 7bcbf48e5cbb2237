// `atomic()`, `exclusive()` and `syncRunningThreads()`.
#include "front/builtins/families.h"
#include "front/builtins/worklist/state.h"
#include "ir/structured.h"

namespace gk::front {
namespace {

using ir::Atomic;
using ir::Op;
using ir::Type;
using ir::WorklistOp;

class Locks {
 public:
  Locks(Lowering& cx, const Call& call) : cx_(cx), name_(mention(cx, call["locks"], "the locks")) {
    const Value given = cx.lower(call["locks"]);
    cx.inputs.want_array(given, 1);
    const auto* array = given.as<Array>();
    if (array == nullptr || array->type != RType::Integer || array->inputs.empty())
      cx.errors.refuse("`locks` must be made by `lockArray()`, not be " + describe(given) + ".");
    cx.inputs.will_write(*array, name_);
    array_ = *array;
  }

  ir::Value offset(const Scalar& id) const { return checked_offset(cx_, id, array_.length, name_); }
  ir::Value apply(Atomic kind, ir::Value offset, const ir::Values& values = {}) const {
    return ir::atomic(cx_.b, kind, Type::Int32, array_.pointer, offset, values);
  }

 private:
  Lowering& cx_;
  const std::string name_;
  Array array_;
};

Value lower_statement(Lowering& cx, SEXP given) {
  if (given != nullptr) cx.lower(given);
  return Null{};
}

// The lock would stay held if the body were left early.
void lower_locked(Lowering& cx, Invocation& kernel, SEXP body) {
  const Scoped holding(kernel.holds_lock, true);
  if (cx.flow.jumps_out([&] { return lower_statement(cx, body); })) {
    cx.errors.refuse("The body of `atomic()` must run to its end, where the lock is released.",
                     "Set a variable in it, and act on that afterwards.");
  }
}

Value lower_atomic(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  Invocation& kernel = invocation(cx, call);
  const Locks locks(cx, call);
  const ir::Value offset = locks.offset(cx.scalar(call["i"]));
  const ir::Value token = insert(b, WorklistOp::LockToken, {}, Type::Int32).result();
  const auto try_lock = [&] {
    return b.not_(b.equal(locks.apply(Atomic::Exchange, offset, {token}), token));
  };
  const auto run_and_release = [&]() -> Value {
    ir::fence(b);
    lower_locked(cx, kernel, call["body"]);
    ir::fence(b);
    locks.apply(Atomic::Exchange, offset, {b.like(token, 0)});
    return Null{};
  };
  if (SEXP otherwise = call.given("orElse"))
    return cx.flow.branch(try_lock(), run_and_release,
                          [&] { return lower_statement(cx, otherwise); });
  if (kernel.holds_lock) {
    cx.errors.refuse(
        "A thread that holds a lock cannot wait for another, as it might wait for ever.",
        "Give the inner `atomic()` an `orElse`, or use `exclusive()`.");
  }
  // The body is inside the loop, as lanes in lockstep would otherwise wait for each other for ever.
  // A GPU's assembler may still move it after the loop. The lane with the lock then goes on because
  // the spinning lanes yield to it, which independent thread scheduling (sm_70 and later) ensures.
  Frame::Loop* const outer = cx.frame->loop;
  Join* done = nullptr;
  const auto attempt = [&] {
    const Scoped unseen(cx.frame->loop, outer);
    cx.flow.branch(
        try_lock(), [&]() -> Value { cx.flow.leave(*done, run_and_release()); },
        [] { return Null{}; });
    insert(b, WorklistOp::Wait);
    return Null{};
  };
  return cx.flow.block(done, [&] {
    cx.flow.loop(R_NilValue, [&](ir::Value /*iteration*/) { return cx.f.boolean(true); }, attempt);
    return Null{};
  });
}

// Whether there is a loop on the way from `region` down to `here`.
bool is_in_loop(const ir::Region& region, const ir::Region& here, bool in_loop) {
  if (&region == &here) return in_loop;
  return std::any_of(region.begin(), region.end(), [&](const ir::Node& node) {
    const bool is_loop = in_loop || node.op == Op::Loop || node.op == Op::ForAll;
    return std::any_of(node.regions.begin(), node.regions.end(),
                       [&](const ir::Region& inner) { return is_in_loop(inner, here, is_loop); });
  });
}

// A barrier of all the running threads can be placed in an iteration only outside inner loops.
void require_meeting_place(const Lowering& cx, const Invocation& kernel, const Call& call) {
  const std::string name = quoted(call.callee() + "()");
  if (kernel.holds_lock) cx.errors.refuse(name + " cannot be in the body of `atomic()`.");
  if (kernel.outer_loop != nullptr &&
      is_in_loop(kernel.outer_loop->regions[0], cx.b.region(), false)) {
    cx.errors.refuse(name + " cannot be in a loop that is inside a `forAll`.");
  }
}

Value lower_sync(Lowering& cx, const Call& call) {
  require_meeting_place(cx, invocation(cx, call), call);
  insert(cx.b, WorklistOp::Barrier);
  return Null{};
}

// A distinct priority for each iteration, in an order that changes from pass to pass. If priorities
// followed position, only one of a chain of neighbours would win in each pass.
ir::Value priority(ir::Builder& b, ir::Value position) {
  const ir::Value pass = insert(b, WorklistOp::Pass, {}, Type::Int64).result();
  ir::Value mixed =
      b.apply(Op::Xor, {position, b.apply(Op::MulLow, {pass, ir::i64(b, 0x9e3779b9)})});
  for (const std::int64_t odd : {0x2c1b3c6d, 0x297a2d39}) {
    mixed = b.and_(b.apply(Op::MulLow, {mixed, ir::i64(b, odd)}), ir::i64(b, 0x7fffffff));
    mixed = b.apply(Op::Xor, {mixed, b.apply(Op::ShiftRight, {mixed, ir::i64(b, 15)})});
  }
  return b.convert(mixed, Type::Int32);
}

// Each claimant stores its priority in its locks, and after a barrier takes the atomic minimum. The
// first store overwrites old values, so locks need no resetting.
Value lower_exclusive(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  Invocation& kernel = invocation(cx, call);
  if (kernel.outer_loop == nullptr) cx.errors.refuse("`exclusive()` must be inside a `forAll`.");
  require_meeting_place(cx, kernel, call);
  if (std::exchange(kernel.has_exclusive, true))
    cx.errors.refuse("A `forAll` can have only one `exclusive()`.", "Claim all the locks in it.");
  const Locks locks(cx, call);
  const Value ids = cx.lower(call["ids"]);
  const ir::Value count = ids.as<Null>() != nullptr ? ir::i64(b, 0) : length_of(cx, ids);
  if (!count) cx.errors.refuse("`ids` must be numbers, not " + describe(ids) + ".");
  const ir::Value mine = priority(b, kernel.position);
  // Gives whether `holds` is true of each lock.
  const auto for_each_lock = [&](const std::function<ir::Value(ir::Value)>& holds) {
    if (cx.f.equals(count, 0)) return cx.f.boolean(true);
    const auto step = [&](const ir::Values& at, const ir::LeaveIf& leave_if) {
      leave_if(b.less_equal(count, at[0]), {at[1]});
      const ir::Value held = holds(locks.offset(element_at(cx, ids, at[0])));
      return ir::Values{b.add(at[0], ir::i64(b, 1)), b.and_(at[1], held)};
    };
    return ir::repeat(b, {ir::i64(b, 0), cx.f.boolean(true)}, step)[0];
  };
  for_each_lock([&](ir::Value offset) {
    locks.apply(Atomic::Write, offset, {mine});
    return cx.f.boolean(true);
  });
  insert(b, WorklistOp::Barrier);
  const auto read = [&](ir::Value offset) { return locks.apply(Atomic::Read, offset); };
  for_each_lock([&](ir::Value offset) {
    ir::when(b, b.less(mine, read(offset)), [&] { locks.apply(Atomic::Min, offset, {mine}); });
    return cx.f.boolean(true);
  });
  insert(b, WorklistOp::Barrier);
  const ir::Value won =
      for_each_lock([&](ir::Value offset) { return b.equal(read(offset), mine); });
  // A winner may change the array that a loser's ids come from.
  if (ids.as<Array>() != nullptr && ids.as<Array>()->is<Reference>())
    insert(b, WorklistOp::Barrier);
  return cx.flow.branch(
      won, [&] { return lower_statement(cx, call["body"]); },
      [&] { return lower_statement(cx, call.given("orElse")); });
}

}  // namespace

Builtins lock_builtins() {
  return {
      {"atomic", {"locks", "i", "body", "orElse"}, lower_atomic},
      {"exclusive", {"locks", "ids", "body", "orElse"}, lower_exclusive},
      {"syncRunningThreads", {}, lower_sync},
  };
}

}  // namespace gk::front
