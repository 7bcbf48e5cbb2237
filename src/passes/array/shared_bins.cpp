#include "passes/array/shared_bins.h"

#include "analysis/cost.h"
#include "passes/array/block.h"
#include "passes/array/task.h"

namespace gk::array_passes {
namespace {

static_assert(kWarpSize == 1 << kWarpBits && kGpuBlock == 1 << kBlockBits);

// A thread runs several cheap iterations before it adds any, so that their loads overlap.
constexpr std::int64_t kItemsInThread = 4;
constexpr double kCheapIteration = 48;
constexpr std::int64_t kSmallStateBytes = 24;  // Half as many larger ones fit in its registers.

Value widened(Builder& b, Value x) { return b.convert(x, Type::Int64); }

}  // namespace

Value floor_log2(Builder& b, Value x) {
  const Value real = b.convert(b.apply(Op::Max, {x, b.like(x, 1)}), Type::Double);
  const Value exponent = shift_right(b, b.reinterpret(real, Type::Int64), i64(b, 52));
  return b.convert(b.sub(exponent, i64(b, 1023)), Type::Int32);
}

void block_barrier(Builder& b) { b.insert(Op::Barrier, {}).role = Role::Converged; }

void launch_blocks(Builder& b, const Grouping& grouping, Value blocks,
                   const std::function<void(Value, Value)>& body) {
  ParallelForBuilder threads(b, b.mul(blocks, i64(b, kGpuBlock)), i64(b, 1), grouping.site());
  threads.node().role = Role::Tasks;
  threads.node().attribute = grouping.loop->attribute;
  body(shift_right(b, threads.row(), i64(b, kBlockBits)),
       b.convert(b.and_(threads.row(), i64(b, kGpuBlock - 1)), Type::Int32));
  block_barrier(b);  // This block may go on to another's work.
  threads.finish();
}

Value chunk_length(Builder& b, const Grouping& grouping, Value blocks) {
  constexpr std::int64_t kTile = kItemsInThread * kGpuBlock;
  constexpr std::int64_t kMinTiles = 2;        // To repay the clearing and combining of the slots.
  constexpr std::int64_t kMaxTiles = 1 << 20;  // So that counts fit in i32s.
  const Value tiles = divide_up(b, grouping.iterations(),
                                b.mul(b.apply(Op::Max, {blocks, i64(b, 1)}), i64(b, kTile)));
  return b.mul(b.apply(Op::Min, {b.apply(Op::Max, {tiles, i64(b, kMinTiles)}), i64(b, kMaxTiles)}),
               i64(b, kTile));
}

void for_each_tile(Builder& b, const Grouping& grouping, Value thread, Value first, Value end,
                   Value order, const std::function<void(const Grouping::Items&)>& add) {
  const bool is_cheap = passes::iteration_cost(b.function(), *grouping.loop) < kCheapIteration;
  const bool is_small = grouping.state_bytes(b.function()) <= kSmallStateBytes;
  const std::int64_t at_once = !is_cheap ? 1 : is_small ? kItemsInThread : kItemsInThread / 2;
  count(b, first, end, i64(b, at_once * kGpuBlock), [&](Value top) {
    const Value left = b.convert(b.sub(end, top), Type::Int32);
    Values exist;
    Values iterations;
    for (std::int64_t k = 0; k < at_once; ++k) {
      const Value place = b.add(thread, i32(b, k * kGpuBlock));
      exist.push_back(b.less(place, left));
      // Threads past the end repeat an iteration, to no effect.
      const Value position = b.add(top, widened(b, b.select(exist.back(), place, i32(b, 0))));
      iterations.push_back(order ? widened(b, b.load(Type::Int32, order, position)) : position);
    }
    Grouping::Items items;
    for (std::size_t k = 0; k < exist.size(); ++k) {
      items.push_back(grouping.run_iteration(b, iterations[k]));
      items.back().has_bin = b.and_(items.back().has_bin, exist[k]);
    }
    add(items);
  });
}

SharedBins::SharedBins(Builder& b, const Grouping& grouping, Value thread, std::int64_t slots,
                       Value bins, int max_copy_bits)
    : grouping_(grouping), thread_(thread) {
  bins_ = b.convert(b.apply(Op::Min, {bins, i64(b, slots)}), Type::Int32);
  const Value room = b.apply(Op::FloorDiv, {i32(b, slots), b.apply(Op::Max, {bins_, i32(b, 1)})});
  const Value copy_bits = b.apply(Op::Min, {floor_log2(b, room), i32(b, max_copy_bits)});
  // Rows come first, since they spare warps from waiting for each other.
  row_bits_ = b.apply(Op::Min, {copy_bits, i32(b, std::max(max_copy_bits - kWarpBits, 0))});
  column_bits_ = b.sub(copy_bits, row_bits_);
  row_length_ = shift_left(b, bins_, column_bits_);
  const Value row = shift_right(b, thread, b.sub(i32(b, kBlockBits), row_bits_));
  const Value lane = b.and_(thread, i32(b, kWarpSize - 1));
  first_slot_ = b.add(b.mul(row, row_length_), shift_right(b, lane, sharing_lane_bits(b)));

  for (const Value number : grouping.neutral)
    arrays_.push_back(allocate_shared(b, b.function().type(number), slots).result());
  share(b, shift_left(b, bins_, copy_bits), [&](Value slot) { write(b, slot, grouping.neutral); });
}

Value SharedBins::slot_of(Builder& b, Value bin) const {
  return widened(b, b.add(first_slot_, shift_left(b, bin, column_bits_)));
}

void SharedBins::add(Builder& b, Value slot, const Values& state) const {
  write(b, slot, grouping_.combine(b, read(b, slot), state));
}

// The rows are added to the first, and then its columns are combined as a tree.
void SharedBins::for_each_bin(Builder& b,
                              const std::function<void(Value, const Values&)>& take) const {
  const Value length = widened(b, row_length_);
  const Value column_bits = widened(b, column_bits_);
  share(b, row_length_, [&](Value slot) {
    count(b, b.add(slot, length), shift_left(b, length, widened(b, row_bits_)), length,
          [&](Value below) { add(b, slot, read(b, below)); });
  });
  count(b, i64(b, 0), column_bits, i64(b, 1), [&](Value level) {
    block_barrier(b);
    const Value half_bits = b.sub(b.sub(column_bits, level), i64(b, 1));
    share(b, shift_left(b, widened(b, bins_), half_bits), [&](Value pair) {
      const Value slot = b.add(shift_left(b, shift_right(b, pair, half_bits), column_bits),
                               b.and_(pair, low_bits(b, half_bits)));
      add(b, slot, read(b, b.add(slot, shift_left(b, i64(b, 1), half_bits))));
    });
  });
  // Each bin is read by the thread that wrote it last.
  share(b, bins_, [&](Value bin) { take(bin, read(b, shift_left(b, bin, column_bits))); });
}

void SharedBins::share(Builder& b, Value end, const std::function<void(Value)>& body) const {
  count(b, widened(b, thread_), widened(b, end), i64(b, kGpuBlock), body);
}

Values SharedBins::read(Builder& b, Value slot) const {
  Values state = grouping_.neutral;
  for (std::size_t k = 0; k < state.size(); ++k)
    state[k] = b.load(b.function().type(state[k]), arrays_[k], slot);
  return state;
}

void SharedBins::write(Builder& b, Value slot, const Values& state) const {
  for (std::size_t k = 0; k < state.size(); ++k) b.store(arrays_[k], slot, state[k]);
}

}  // namespace gk::array_passes
