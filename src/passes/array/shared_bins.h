// What the kernels for a GPU's histograms share: their blocks, the tiles in which a block runs its
// iterations, and its bins. Offsets within a block are i32s, which halves their arithmetic.
#pragma once

#include "passes/array/grouping.h"

namespace gk::array_passes {

inline constexpr int kWarpBits = 5;
inline constexpr int kBlockBits = 8;

inline Value i32(const Builder& b, std::int64_t number) {
  return b.function().integer(Type::Int32, number);
}
inline Value shift_left(Builder& b, Value x, Value bits) {
  return b.apply(Op::ShiftLeft, {x, bits});
}
inline Value shift_right(Builder& b, Value x, Value bits) {
  return b.apply(Op::ShiftRight, {x, bits});
}
inline Value low_bits(Builder& b, Value bits) {
  return b.sub(shift_left(b, b.like(bits, 1), bits), b.like(bits, 1));
}
// The logarithm of an integer below 2^53, rounded down, as an i32. It is 0 for 0.
Value floor_log2(Builder& b, Value x);

void block_barrier(Builder& b);

// A launch of whole blocks. `body` takes the block's number and the thread's within it.
void launch_blocks(Builder& b, const Grouping& grouping, Value blocks,
                   const std::function<void(Value, Value)>& body);

// The iterations for each block, so that there are about `blocks` if there is work for them.
Value chunk_length(Builder& b, const Grouping& grouping, Value blocks);

// A block runs the iterations at these positions. `order` maps a position to its iteration, if it
// is given. All its threads come to `add` together, each with a few items.
void for_each_tile(Builder& b, const Grouping& grouping, Value thread, Value first, Value end,
                   Value order, const std::function<void(const Grouping::Items&)>& add);

// Slots of shared memory, with an array for each number of a state. Few bins are kept in several
// copies, so that threads seldom want the same slot. The warps are divided among *rows* of slots.
// Within a row a bin's copies are neighbours, so lanes with different copies use different banks.
class SharedBins {
 public:
  // Makes as many copies as fit, up to 2^`max_copy_bits`, and clears them. A barrier must follow.
  SharedBins(Builder& b, const Grouping& grouping, Value thread, std::int64_t slots, Value bins,
             int max_copy_bits);

  Value bins() const { return bins_; }  // No more than the slots.
  Value array(std::size_t number) const { return arrays_[number]; }
  // The logarithms of the numbers of consecutive lanes, and of warps, that share a copy.
  Value sharing_lane_bits(Builder& b) const { return b.sub(i32(b, kWarpBits), column_bits_); }
  Value sharing_warp_bits(Builder& b) const {
    return b.sub(i32(b, kBlockBits - kWarpBits), row_bits_);
  }

  // The i64 slot for a bin, in this thread's copy.
  Value slot_of(Builder& b, Value bin) const;
  void add(Builder& b, Value slot, const Values& state) const;

  // After a barrier, gives each bin to one thread, with its state over all its copies.
  void for_each_bin(Builder& b, const std::function<void(Value, const Values&)>& take) const;

  // Divides a loop among the block's threads. Its counter is an i64.
  void share(Builder& b, Value end, const std::function<void(Value)>& body) const;

 private:
  Values read(Builder& b, Value slot) const;
  void write(Builder& b, Value slot, const Values& state) const;

  const Grouping& grouping_;
  const Value thread_;
  Value bins_;
  Value column_bits_;  // The logarithm of the number of copies in a row.
  Value row_bits_;     // That of the number of rows.
  Value row_length_;
  Value first_slot_;  // Of this thread's copy.
  Values arrays_;
};

}  // namespace gk::array_passes
