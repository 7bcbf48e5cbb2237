// Aggregation of pushes and reductions, for schedule_loops and outline_loops. Many pushes then
// share one atomic addition.
//
//   for_all { push %item }    =>    for_all { buffer[count++] = %item; flush if it is full }
//                                   flush, with one atomic for the thread, warp or block
#include "passes/worklist/thread_group.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// A GPU's are in local memory, of which every resident thread has its own.
constexpr int kGpuBufferItems = 16;
constexpr int kCpuBufferItems = 512;

Value combine(Builder& b, Reduction reduction, Value x, Value y) {
  return b.apply(reduction == Reduction::Sum ? Op::Add : Op::Min, {x, y});
}

}  // namespace

Gatherer::Gatherer(Context& cx, Builder& b, Node& loop) : cx_(cx) {
  Function& f = b.function();
  const bool gathers_pushes = cx.switches.aggregate != Aggregate::None;
  const int items = cx.is_resident ? kGpuBufferItems : kCpuBufferItems;
  const auto gather_push = [&](Builder& there, const Node& push) {
    const WorklistOp op = push.get<WorklistAction>().op;
    if (lists_.count(op) == 0) {
      lists_.emplace(op, List{{push.operands.begin() + 1, push.operands.end()},
                              allocate(b, Type::Int32, items),
                              Variable(b, i64(b, 0))});
    }
    const List& list = lists_.at(op);
    const Value held = list.count.get(there);
    there.store(list.buffer, held, push.operands[0]);
    list.count.set(there, there.add(held, i64(b, 1)));
    when(there, there.equal(held, i64(b, items - 1)), [&] { flush_alone(there, list); });
  };
  const auto gather_number = [&](Builder& there, const Node& given) {
    const auto reduction = given.get<WorklistAction>().reduction;
    if (!total_) total_ = Total{given.operands[1], reduction, Variable(b, identity(f, reduction))};
    total_->value.set(there,
                      combine(there, reduction, total_->value.get(there), given.operands[0]));
  };
  replace_nodes(
      f, loop.regions[0],
      [&](const Node& node) {
        return is(node, WorklistOp::Give) || (gathers_pushes && is_push(node));
      },
      [&](Builder& there, Node& node) {
        is_push(node) ? gather_push(there, node) : gather_number(there, node);
      });
}

// After a failure `reserved` may come from a thread that has ended, and be anything.
void Gatherer::copy_out(Builder& b, const List& list, Value reserved, Value items) const {
  const Value start = b.add(reserved, b.sub(list.place[kFirst], i64(b, 1)));
  when(b, b.apply(Op::Within, {b.add(start, i64(b, 1)), list.place[kCapacity]}), [&] {
    const Value fitting = b.apply(Op::Min, {items, b.sub(list.place[kCapacity], start)});
    count(b, i64(b, 0), fitting, i64(b, 1), [&](Value k) {
      b.store(list.place[kList], b.add(start, k), b.load(Type::Int32, list.buffer, k));
    });
  });
  list.count.set(b, i64(b, 0));
}

void Gatherer::flush_alone(Builder& b, const List& list) const {
  const Value items = list.count.get(b);
  copy_out(b, list, reserve(cx_, b, list.place, items), items);
}

void Gatherer::flush_together(Builder& b) const {
  if (cx_.switches.aggregate < Aggregate::Warp) return;
  const bool by_block = cx_.switches.aggregate == Aggregate::Block;
  const ThreadGroup group(cx_, b, by_block ? kBlockThreads : kWarpSize);
  for (const auto& entry : lists_) {
    const List& list = entry.second;
    const Value items = list.count.get(b);
    when(b, group.any(b.less(i64(b, 0), items)), [&] {
      const Scan scan = group.scan(b.convert(items, Type::Int32), "pushes");
      const auto reserve_all = [&] {
        return reserve(cx_, b, list.place, b.convert(scan.total, Type::Int64));
      };
      const Value zero = i64(b, 0);
      Value reserved;
      if (by_block) {
        const Value cell = cx_.shared("reserved", Type::Int64, 1);
        when(b, b.equal(group.rank(), zero), [&] { b.store(cell, zero, reserve_all()); });
        group.synchronise();
        reserved = b.load(Type::Int64, cell, zero);
      } else {
        reserved = shuffle(b, choose(b, b.equal(group.rank(), zero), reserve_all, zero), zero);
      }
      copy_out(b, list, b.add(reserved, b.convert(scan.before, Type::Int64)), items);
    });
  }
}

void Gatherer::finish(Builder& b) const {
  const bool by_warp = cx_.is_resident && cx_.switches.aggregate >= Aggregate::Warp;
  for (const auto& entry : lists_) {
    if (by_warp) break;  // Each wave has flushed.
    when(b, b.less(i64(b, 0), entry.second.count.get(b)), [&] { flush_alone(b, entry.second); });
  }
  if (!total_) return;
  Value number = total_->value.get(b);
  if (by_warp) {
    const Value lane = ThreadGroup(cx_, b, kWarpSize).rank();
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      number = combine(b, total_->reduction, number,
                       shuffle(b, number, b.apply(Op::Xor, {lane, i64(b, distance)})));
    }
    number = b.select(b.equal(lane, i64(b, 0)), number, identity(b.function(), total_->reduction));
  }
  give(cx_, b, total_->reduction, total_->word, number);
}

}  // namespace gk::passes::worklist
