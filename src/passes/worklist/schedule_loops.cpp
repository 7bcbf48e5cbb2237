// Nested parallelism on a GPU: outer loops are spread over the grid, and inner ones are shared
// among the threads of a block.
//
//   for_all %v < %n {               for each wave of the grid {
//     for %e < degree(%v)    =>       %v = the thread's place in the wave
//       f(%v, %e) }                   the block shares out its threads' calls of f }
//
// An outer loop goes in waves of one iteration for each thread, and every thread of a block takes
// part in every wave. So its threads can meet wherever `lift` has brought the code together.
#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// The inner loops that an iteration runs at most once, and its barriers, in their order.
void find_meetings(const Region& region, std::vector<const Node*>& found) {
  for (const Node& node : region) {
    if (node.op == Op::ForAll || node.op == Op::Loop || is(node, WorklistOp::Barrier))
      found.push_back(&node);
    if (node.op != Op::If && node.op != Op::Block) continue;
    for (const Region& inner : node.regions) find_meetings(inner, found);
  }
}

// Whether the code may be waiting for a lock.
bool may_spin(const Node& code) {
  return contains(code, [](const Node& node) {
    return node.op == Op::Loop && contains(node, Op::Atomic) && !find_bound(node);
  });
}

// Whether a thread may spin while another, which may hold the lock, is kept at the loop. `lift`
// puts the other arm of each branch around the loop before it.
bool may_spin_before(Region& region, const Node* loop) {
  for (Node& node : region) {
    if (&node == loop) return may_spin(node);
    const auto holds_loop = [&](Region& arm) { return locate(arm, loop).first != nullptr; };
    if (std::any_of(node.regions.begin(), node.regions.end(), holds_loop)) {
      return std::any_of(node.regions.begin(), node.regions.end(),
                         [&](Region& arm) { return may_spin_before(arm, loop); });
    }
    if (may_spin(node)) return true;
  }
  return false;
}

void bring_together(Context& cx, Region& wave) {
  std::vector<const Node*> meetings;
  find_meetings(wave, meetings);
  const auto may_deadlock = [&](const Node* node) {
    return node->op == Op::Loop && may_spin_before(wave, node);
  };
  meetings.erase(std::remove_if(meetings.begin(), meetings.end(), may_deadlock), meetings.end());
  for (const Node* meeting : meetings) {
    if (meeting->op == Op::ForAll) {
      share_parallel_loop(cx, wave, meeting);
    } else if (meeting->op == Op::Loop) {
      share_ordered_loop(cx, wave, meeting);
    } else {
      lift(cx.f, wave, meeting);
    }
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
