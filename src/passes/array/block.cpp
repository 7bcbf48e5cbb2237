#include "passes/array/block.h"

#include <numeric>

namespace gk::array_passes {

Node& allocate_shared(Builder& b, Type type, std::int64_t length) {
  Function& f = b.function();
  Node& array = b.insert(Op::Allocate, {i64(b, length)}, Type::Pointer);
  array.attribute = ScratchId{static_cast<int>(f.scratch.size())};
  f.scratch.push_back({type, true, length});
  return array;
}

Block::Block(const Builder& entry, int threads, int width)
    : entry_(entry), warps_(threads / kWarpSize), width_(width) {
  thread_ = entry_.convert(entry_.geometry(Geometry::ThreadIndex, 0), Type::Int64);
  warp_ = entry_.apply(Op::FloorDiv, {thread_, i64(entry_, kWarpSize)});
  lane_ = entry_.convert(entry_.insert(Op::Lane, {}, Type::Int32).result(), Type::Int64);
}

void Block::end_together() {
  Builder& b = entry_;
  const Value flag = allocate_shared(b, Type::Int64, 1).result();
  when(b, b.equal(thread_, i64(b, 0)), [&] { b.store(flag, i64(b, 0), i64(b, 0)); });
  barrier(b);
  has_given_up_ = flag;
}

void Block::give_up(Builder& b) const {
  atomic(b, Atomic::Exchange, Type::Int64, has_given_up_, i64(b, 0), {i64(b, 1)});
}

void Block::barrier(Builder& b) const {
  b.insert(Op::Barrier, {}).role = Role::Converged;
  if (!has_given_up_) return;
  const Value flag = atomic(b, Atomic::Read, Type::Int64, has_given_up_, i64(b, 0));
  when(b, b.less(i64(b, 0), flag), [&] { b.exit(b.function().body.label); });
}

Value Block::shared(Type type, std::int64_t length) {
  Function& f = entry_.function();
  Node*& array = arrays_[type];
  if (array == nullptr) {
    Builder first(f, entry_.region(), entry_.region().begin());
    array = &allocate_shared(first, type, length);
  }
  std::int64_t& capacity = f.scratch[array->get<ScratchId>().index].capacity;
  capacity = std::max(capacity, length);
  array->operands[0] = i64(entry_, capacity);
  return array->result();
}

Value Block::broadcast(Builder& b, const std::function<Value()>& compute) {
  const Value word = shared(Type::Int64, 1);
  barrier(b);
  when(b, b.equal(thread_, i64(b, 0)), [&] { b.store(word, i64(b, 0), compute()); });
  barrier(b);
  return b.load(Type::Int64, word, i64(b, 0));
}

Block::Sums Block::across(Builder& b, const Operators& operators, const Values& state) {
  const Function& f = b.function();
  const std::int64_t row = std::int64_t{warps_} * width_;
  std::map<Type, std::int64_t> used;
  std::vector<std::pair<Value, std::int64_t>> places;  // Each number has a row of an array.
  for (const Value number : state) {
    std::int64_t& length = used[f.type(number)];
    places.emplace_back(shared(f.type(number), length + row), length);
    length += row;
  }
  const Value column = b.and_(lane_, i64(b, width_ - 1));
  const auto offset = [&](std::size_t k, Value warp) {
    return b.add(b.add(b.mul(warp, i64(b, width_)), column), i64(b, places[k].second));
  };

  barrier(b);
  when(b, b.less(lane_, i64(b, width_)), [&] {
    for (std::size_t k = 0; k < state.size(); ++k)
      b.store(places[k].first, offset(k, warp_), state[k]);
  });
  barrier(b);
  const auto add_warps = [&](Value end) {
    const auto add_one = [&](Value warp, const Values& earlier) {
      Values own;
      for (std::size_t k = 0; k < state.size(); ++k)
        own.push_back(b.load(f.type(state[k]), places[k].first, offset(k, warp)));
      return operators.combine(b)(earlier, own);
    };
    return count(b, i64(b, 0), end, i64(b, 1), operators.neutral(), add_one);
  };
  // Warps may branch on the total, so all find it by the same code, however fast-math reorders it.
  return {add_warps(warp_), add_warps(i64(b, warps_))};
}

Values Block::combine(Builder& b, const Operators& operators, const StateRows& rows, Value count,
                      bool scans) {
  const Combine add = operators.combine(b);
  const Value step = i64(b, kWarpSize);
  const Value length = b.mul(count, i64(b, width_));
  const Value share = b.mul(divide_up(b, length, i64(b, std::int64_t{warps_} * kWarpSize)), step);
  const Value first = b.mul(warp_, share);
  const Value end = b.apply(Op::Min, {b.add(first, share), length});
  // A lane loads several small states before it adds any, so that their latencies overlap.
  const std::int64_t at_once = operators.neutral().size() <= 3 ? 4 : 1;
  const Value tile = i64(b, at_once * kWarpSize);
  const auto load = [&](Value own, std::int64_t spacing) {
    std::vector<Values> states;
    for (std::int64_t k = 0; k < at_once; ++k) {
      const Value row = b.add(own, i64(b, k * spacing));
      const Value exists = b.less(row, end);
      const Value safe_row = b.select(exists, row, first);
      states.push_back(select(b, exists, operators.load(b, rows, safe_row), operators.neutral()));
    }
    return states;
  };

  const auto add_share = [&] {
    const Values own =
        ir::count(b, b.add(first, lane_), end, tile, operators.neutral(),
                  [&](Value row, const Values& earlier) {
                    const std::vector<Values> states = load(row, kWarpSize);
                    return std::accumulate(states.begin(), states.end(), earlier, add);
                  });
    return across_warp(b, add, own, {kWarpSize / width_, width_});
  };
  const Sums sums = across(
      b, operators, choose(b, b.less(first, end), add_share, [&] { return operators.neutral(); }));
  if (!scans) return sums.total;

  ir::count(b, first, end, tile, sums.before, [&](Value top, const Values& earlier) {
    Value row = b.add(top, b.mul(lane_, i64(b, at_once)));
    const std::vector<Values> states = load(row, 1);
    const Values own = std::accumulate(states.begin() + 1, states.end(), states[0], add);
    const Values so_far = add(earlier, along_warp(b, add, own));
    Values before = from_previous_lane(b, so_far, earlier);
    for (const Values& state : states) {
      when(b, b.less(row, end), [&] { operators.store(b, rows, row, before); });
      before = add(before, state);
      row = b.add(row, i64(b, 1));
    }
    return from_lane(b, so_far, kWarpSize - 1);
  });
  return sums.total;
}

}  // namespace gk::array_passes
