// Loop outlining for the CPU: each outer `for_all` becomes a function whose blocks are chunks of
// it.
//
//   for_all %k < %n { f(%k, %x) }    =>    store %x; call gk::run_loop 0, %n
//                                          loop 0 (%x): for %k in the block's chunk { f(%k, %x) }
//
// The CPU's workers come and go, so none can be waited for at a barrier. One thread runs the
// program, and each outer loop is a launch of its own, which stays on that thread if it is short.
#include "analysis/outline.h"
#include "passes/worklist/context.h"

namespace gk::passes::worklist {
namespace {

using namespace ir;

// Of a loop that has barriers: enough to be worth sharing, while few claims conflict.
constexpr std::int64_t kWaveIterations = 16384;

bool is_for_all(const Node& node) { return node.op == Op::ForAll; }

// Cuts a wave of iterations at its barriers into loops that have none.
class Fission {
 public:
  explicit Fission(Context& cx) : f_(cx.f), carried_(cx.carried) {}

  // Gives the words that it needs.
  std::int64_t run(Builder& b, Node& loop) {
    const Value length = loop.operands[0];
    count(b, i64(b, 1), b.add(length, i64(b, 1)), i64(b, kWaveIterations), [&](Value first) {
      const Value left = b.add(b.sub(length, first), i64(b, 1));
      const Value size = b.apply(Op::Min, {left, i64(b, kWaveIterations)});
      Value place = f_.add_value(Type::Int64);
      Region wave;
      Builder inside(f_, wave);
      const Value position = inside.add(inside.sub(first, i64(b, 1)), place);
      place_iteration(inside, std::move(loop), position, f_.boolean(true));
      for (const Node* barrier : barriers_in(wave)) lift(f_, wave, barrier);
      for (; !wave.empty(); place = f_.add_value(Type::Int64)) {
        Node& segment = b.construct(Op::ForAll, {size});
        segment.parameters = {place};
        take_segment(segment, wave);
      }
    });
    return static_cast<std::int64_t>(columns_.size()) * kWaveIterations;
  }

 private:
  static std::vector<const Node*> barriers_in(const Region& wave) {
    std::vector<const Node*> barriers;
    walk(wave.back(), [&](const Node& node) {
      if (is(node, WorklistOp::Barrier)) barriers.push_back(&node);
    });
    return barriers;
  }

  // Moves into `segment` what comes before the next barrier.
  void take_segment(Node& segment, Region& wave) {
    const auto barrier = std::find_if(
        wave.begin(), wave.end(), [](const Node& node) { return is(node, WorklistOp::Barrier); });
    Region& body = segment.regions[0];
    Builder b(f_, body);
    const auto word = [&](Value value) {
      const auto column = columns_.try_emplace(value, columns_.size()).first->second;
      return b.add(segment.parameters[0], i64(b, column * kWaveIterations));
    };
    Substitution fetched;
    for (const Value value : used_by(f_, wave.begin(), barrier)) {
      if (columns_.count(value) != 0)
        fetched.set(value, load_word(b, f_.type(value), carried_, word(value)));
    }
    const std::set<Value> wanted = used_by(f_, barrier, wave.end());
    Values defined;
    for (auto node = wave.begin(); node != barrier; ++node) {
      fetched.apply(*node);
      defined.insert(defined.end(), node->results.begin(), node->results.end());
    }
    body.splice(body.end(), wave, wave.begin(), barrier);
    for (const Value value : defined) {
      if (wanted.count(value) != 0) store_word(b, carried_, word(value), value);
    }
    b.exit(segment.label);
    if (barrier != wave.end()) wave.erase(barrier);
  }

  Function& f_;
  const Value carried_;
  std::map<Value, std::int64_t> columns_;
};

// Where a chunk begins. Over a graph's nodes, each has about as many nodes and edges as the others.
Value chunk_start(Builder& b, const Node& loop, Value chunk, bool by_edges) {
  const Value length = loop.operands[0];
  const Value chunks = b.convert(b.geometry(Geometry::GridSize, 0), Type::Int64);
  const auto share = [&](Value total) {
    return b.apply(Op::FloorDiv, {b.mul(total, chunk), chunks});
  };
  if (!by_edges) return share(length);
  const auto work_before = [&](Value node) {
    return b.add(b.convert(b.load(Type::Int32, loop.operands[1], node), Type::Int64), node);
  };
  const Value goal = share(work_before(length));
  return search(b, length, [&](Value node) { return b.less_equal(goal, work_before(node)); });
}

// The code of one chunk, still in terms of the program's values.
Region make_chunk(Context& cx, Node loop) {
  Region body;
  Builder b(cx.f, body);
  const auto is_inner_loop = [&](const Node& node) {
    return &node != &loop && (node.op == Op::Loop || node.op == Op::ForAll);
  };
  const bool by_edges =
      loop.operands.size() > 1 && cx.switches.balances() && contains(loop, is_inner_loop);
  const Value chunk = b.convert(b.geometry(Geometry::BlockIndex, 0), Type::Int64);
  const Value first = chunk_start(b, loop, chunk, by_edges);
  const Value end = chunk_start(b, loop, b.add(chunk, i64(b, 1)), by_edges);
  const Gatherer gatherer(cx, b, loop);
  count(b, first, end, i64(b, 1),
        [&](Value position) { place_iteration(b, std::move(loop), position, cx.f.boolean(true)); });
  gatherer.finish(b);
  return body;
}

// The program's own parameters keep what is known of them, and so bring their lengths.
Outlined outline_chunk(const Context& cx, const Region& body) {
  const std::set<Value> used = used_by(cx.f, body.begin(), body.end());
  Values extra = {cx.control};
  for (const Parameter& parameter : cx.f.parameters) {
    if (parameter.length && used.count(parameter.value) != 0) extra.push_back(parameter.length);
  }
  Outlined outlined = outline(cx.f, body.begin(), body.end(), extra);
  Function& chunk = outlined.function;
  chunk.block_size = cx.f.block_size;
  chunk.max_threads = cx.f.max_threads;
  const auto parameter_for = [&](Value argument) -> Parameter& {
    const Values& all = outlined.arguments;
    return chunk.parameters.at(std::find(all.begin(), all.end(), argument) - all.begin());
  };
  for (Parameter& parameter : chunk.parameters)
    parameter.is_written = chunk.type(parameter.value) == Type::Pointer;
  for (Parameter known : cx.f.parameters) {
    if (std::count(outlined.arguments.begin(), outlined.arguments.end(), known.value) == 0)
      continue;
    Parameter& parameter = parameter_for(known.value);
    known.value = parameter.value;
    if (known.length) known.length = parameter_for(known.length).value;
    parameter = std::move(known);
  }
  return outlined;
}

}  // namespace

void outline_loops(Context& cx) {
  Function& f = cx.f;
  Region& body = f.body.regions[0];
  std::int64_t& words = cx.lowered.exchange_words;
  const auto has_barriers = [](const Node& node) {
    return is_for_all(node) && contains(node, WorklistOp::Barrier);
  };
  replace_nodes(f, body, has_barriers, [&](Builder& b, Node& loop) {
    if (!contains(loop, Op::Allocate)) {
      cx.lowered.carried_words = std::max(cx.lowered.carried_words, Fission(cx).run(b, loop));
      return;
    }
    // A local array cannot be carried over a barrier, so there is one running thread.
    Region alone;
    alone.push_back(std::move(loop));
    run_in_order(f, alone);
    for (Node& node : alone) b.insert(node.op, {}) = std::move(node);
  });

  const int routine = static_cast<int>(f.routines.size());
  f.routines.push_back({kRunLoopRoutine,
                        Type::Int32,
                        {Type::Pointer, Type::Int64, Type::Int64},
                        /*is_host_routine=*/true});
  replace_nodes(f, body, is_for_all, [&](Builder& b, Node& loop) {
    const Value length = loop.operands[0];
    const Value number = i64(b, static_cast<std::int64_t>(cx.lowered.loops.size()));
    Outlined chunk = outline_chunk(cx, make_chunk(cx, std::move(loop)));
    cx.lowered.loops.push_back(std::move(chunk.function));
    std::int64_t word = 0;
    for (const Value argument : chunk.arguments)
      store_word(b, cx.exchange, i64(b, word++), argument);
    words = std::max(words, word);
    // LLVM is told that the runtime's routines touch none of the program's memory.
    fence(b);
    Node& call = b.insert(Op::Call, {cx.control, number, length}, Type::Int32);
    call.attribute = RoutineId{routine};
    fence(b);
    when(b, b.equal(call.result(), b.like(call.result(), 0)), [&] { b.exit(f.body.label); });
  });
}

}  // namespace gk::passes::worklist
