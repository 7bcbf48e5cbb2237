#include "passes/worklist/thread_group.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

constexpr int kBlockWarps = kBlockThreads / kWarpSize;

}  // namespace

Value shuffle(Builder& b, Value value, Value lane) {
  const Value source = b.convert(b.and_(lane, i64(b, kWarpSize - 1)), Type::Int32);
  return b.insert(Op::Shuffle, {value, source}, b.function().type(value)).result();
}

Value lowest_bit(Builder& b, Value bits) {
  const Value below = b.and_(b.apply(Op::Xor, {bits, i64(b, -1)}), b.sub(bits, i64(b, 1)));
  return b.apply(Op::CountBits, {below});
}

void require_whole_block(const Context& cx, Builder& b) {
  const Value present = cx.meet(b, Op::Barrier, cx.f.boolean(true));
  when(b, b.less(present, b.like(present, kBlockThreads)), [&] { b.exit(cx.f.body.label); });
}

ThreadGroup::ThreadGroup(Context& cx, Builder& b, int size, Role role)
    : cx_(cx),
      b_(b),
      size_(size),
      role_(role),
      thread_(b.convert(b.geometry(Geometry::ThreadIndex, 0), Type::Int64)),
      lane_(b.and_(thread_, i64(b, kWarpSize - 1))),
      rank_(is_block() ? thread_ : lane_) {}

Value ThreadGroup::warp() const { return b_.apply(Op::FloorDiv, {thread_, i64(b_, kWarpSize)}); }

Value ThreadGroup::leader() const { return is_block() ? i64(b_, 0) : b_.sub(thread_, lane_); }

void ThreadGroup::synchronise() const {
  if (is_block()) {
    cx_.meet(b_, Op::Barrier, {}, role_);
  } else {
    b_.insert(Op::Fence, {}).attribute = FenceOrder{Scope::Warp, /*is_internal=*/true};
  }
}

Value ThreadGroup::any(Value condition) const {
  const Value votes = cx_.meet(b_, is_block() ? Op::Barrier : Op::Ballot, condition, role_);
  return b_.not_(b_.equal(votes, b_.like(votes, 0)));
}

Value ThreadGroup::first(Value condition) const {
  const Value none = i64(b_, size_);
  const auto first_lane = [&] {
    return lowest_bit(b_, cx_.meet(b_, Op::Ballot, condition, role_));
  };
  if (!is_block()) return b_.apply(Op::Min, {first_lane(), none});
  // The vote also keeps these stores from the loads of the last call.
  const auto find = [&] {
    const Value firsts = cx_.shared("firsts", Type::Int32, kBlockWarps);
    const Value lane = first_lane();
    const Value found = b_.select(b_.less(lane, i64(b_, kWarpSize)), b_.add(thread_, lane), none);
    when(b_, b_.equal(lane_, i64(b_, 0)),
         [&] { b_.store(firsts, warp(), b_.convert(found, Type::Int32)); });
    synchronise();
    Value least = b_.load(Type::Int32, firsts, i64(b_, 0));
    for (int k = 1; k < kBlockWarps; ++k)
      least = b_.apply(Op::Min, {least, b_.load(Type::Int32, firsts, i64(b_, k))});
    return b_.convert(least, Type::Int64);
  };
  return choose(b_, any(condition), find, none);
}

Scan ThreadGroup::scan(Value number, const std::string& name) const {
  const Value zero = b_.like(number, 0);
  Value sum = number;
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const Value earlier = shuffle(b_, sum, b_.sub(lane_, i64(b_, distance)));
    sum = b_.add(sum, b_.select(b_.less(lane_, i64(b_, distance)), zero, earlier));
  }
  if (!is_block()) return {b_.sub(sum, number), shuffle(b_, sum, i64(b_, kWarpSize - 1))};

  const Type type = cx_.f.type(number);
  const Value totals = cx_.shared(name, type, kBlockWarps);
  const Value own = warp();
  when(b_, b_.equal(lane_, i64(b_, kWarpSize - 1)), [&] { b_.store(totals, own, sum); });
  synchronise();
  Scan scan{b_.sub(sum, number), zero};
  for (int k = 0; k < kBlockWarps; ++k) {
    const Value subtotal = b_.load(type, totals, i64(b_, k));
    scan.before = b_.add(scan.before, b_.select(b_.less(i64(b_, k), own), subtotal, zero));
    scan.total = b_.add(scan.total, subtotal);
  }
  return scan;
}

}  // namespace gk::passes::worklist
