// Barriers and warps. Sums and scans over them are in the prelude.
#include "front/builtins/families.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

// Emits a barrier or a ballot, with a check that all the live threads reach it.
ir::Value meet(Lowering& cx, Op op, const ir::Values& vote) {
  const bool of_block = op == Op::Barrier;
  const auto result = of_block ? Type::Int32 : Type::Int64;
  // A library kernel's warps are whole, and their threads come to each meeting together.
  if (cx.is_library_kernel()) {
    if (!of_block && cx.f.equals(vote[0], 1)) return cx.f.integer(result, 0xffffffff);
    ir::Node& node = cx.b.insert(op, vote, vote.empty() ? std::nullopt : std::optional(result));
    node.role = ir::Role::Converged;
    return vote.empty() ? ir::Value{} : node.result();
  }
  const int site =
      cx.errors.site({of_block ? "Some threads of the block do not reach this barrier."
                               : "Some threads of the warp do not reach this operation."},
                     "Every thread that has not returned must come here, so move it out of "
                     "the `if` or loop that only some take.");
  cx.b.check(cx.b.insert(Op::AllLanesActive, {}, Type::Bool).result(), site);
  ir::Node& node = cx.b.insert(op, vote, vote.empty() ? std::nullopt : std::optional(result));
  node.site = site;
  return vote.empty() ? ir::Value{} : node.result();
}

// `any()` or `all()` over the threads that meet.
template <Op kMeeting, bool kAll>
Value lower_vote(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  const Scalar x = to_logical(b, cx.number(call["x"]));
  const auto in_any = [&](ir::Value vote) {
    const ir::Value votes = meet(cx, kMeeting, {vote});
    return b.not_(b.equal(votes, b.like(votes, 0)));
  };
  const ir::Value decided = in_any(kAll ? b.not_(b.or_(x.number, x.missing)) : x.number);
  const ir::Value missing =
      cx.f.equals(x.missing, 0) ? x.missing : b.and_(in_any(x.missing), b.not_(decided));
  return logical(kAll ? b.not_(b.or_(decided, missing)) : decided, missing);
}

Value lower_barrier(Lowering& cx, const Call& /*call*/) {
  meet(cx, Op::Barrier, {});
  return Null{};
}

Value lower_count(Lowering& cx, const Call& call) {
  return known(cx.b, RType::Integer, meet(cx, Op::Barrier, {cx.condition(call["x"])}));
}

template <ir::Scope kScope>
Value lower_fence(Lowering& cx, const Call& /*call*/) {
  if (kScope == ir::Scope::Warp) meet(cx, Op::Ballot, {cx.f.boolean(true)});
  cx.b.insert(Op::Fence, {}).attribute = ir::FenceOrder{kScope};
  return Null{};
}

Value lower_ballot(Lowering& cx, const Call& call) {
  return known(cx.b, RType::Int64, meet(cx, Op::Ballot, {cx.condition(call["x"])}));
}

ir::Value lane(Lowering& cx) { return cx.b.insert(Op::Lane, {}, Type::Int32).result(); }

Value lower_lane_index(Lowering& cx, const Call& /*call*/) {
  const ir::Value place = lane(cx);
  return known(cx.b, RType::Integer, cx.b.add(place, cx.b.like(place, 1)));
}

// The source is this lane combined with the second argument by `kOp`; Select means that it is the
// argument itself. Where there is no such thread, a thread keeps its own value.
template <Op kOp>
Value lower_shuffle(Lowering& cx, const Call& call) {
  ir::Builder& b = cx.b;
  Scalar value = cx.scalar(call["value"]);
  const char* formal = kOp == Op::Select ? "lane" : kOp == Op::Xor ? "mask" : "delta";
  const Scalar given = cx.convert_exactly(cx.number(call[formal]), RType::Integer, quoted(formal));
  const int least = kOp == Op::Select ? 1 : 0;
  const ir::Value n = b.sub(given.number, b.like(given.number, least));
  const ir::Value size = b.like(n, ir::kWarpSize);
  const auto is_lane = [&](ir::Value k) {
    return b.and_(b.less_equal(b.like(k, 0), k), b.less(k, size));
  };
  cx.errors.check(b.and_(b.and_(b.less_equal(b.like(n, least), given.number), b.less(n, size)),
                         b.not_(given.missing)),
                  {quoted(formal) + " must be from " + std::to_string(least) + " to " +
                       std::to_string(ir::kWarpSize - 1 + least) + ", not ",
                   detail(0, RType::Integer), "."},
                  {given});
  const ir::Value source = kOp == Op::Select ? n : b.apply(kOp, {lane(cx), n});
  const ir::Value members = b.convert(meet(cx, Op::Ballot, {cx.f.boolean(true)}), Type::Int64);
  const ir::Value bit = b.and_(b.apply(Op::ShiftRight, {members, b.convert(source, Type::Int64)}),
                               b.like(members, 1));
  const ir::Value is_full_warp = b.equal(members, b.like(members, 0xffffffff));
  const ir::Value exists =
      b.and_(is_lane(source), b.or_(is_full_warp, b.equal(bit, b.like(bit, 1))));
  const auto exchange = [&](ir::Value part) {
    return b.select(exists, b.insert(Op::Shuffle, {part, source}, cx.f.type(part)).result(), part);
  };
  ir::Values parts = stored_parts(b, value);
  for (ir::Value& part : parts) part = exchange(part);
  return from_parts(b, value.type, parts);
}

}  // namespace

Builtins cooperation_builtins() {
  return {
      {"syncThreads", {}, lower_barrier},
      {"syncThreadsCount", {"x"}, lower_count},
      {"syncThreadsAnd", {"x"}, lower_vote<Op::Barrier, true>},
      {"syncThreadsOr", {"x"}, lower_vote<Op::Barrier, false>},
      {"syncWarp", {}, lower_fence<ir::Scope::Warp>},
      {"threadFence", {}, lower_fence<ir::Scope::Device>},
      {"laneIndex", {}, lower_lane_index},
      {"ballot", {"x"}, lower_ballot},
      {"warpAll", {"x"}, lower_vote<Op::Ballot, true>},
      {"warpAny", {"x"}, lower_vote<Op::Ballot, false>},
      {"shuffle", {"value", "lane"}, lower_shuffle<Op::Select>},
      {"shuffleUp", {"value", "delta"}, lower_shuffle<Op::Sub>},
      {"shuffleDown", {"value", "delta"}, lower_shuffle<Op::Add>},
      {"shuffleXor", {"value", "mask"}, lower_shuffle<Op::Xor>},
  };
}

}  // namespace gk::front
