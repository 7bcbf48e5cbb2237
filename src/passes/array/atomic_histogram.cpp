// Counts, sums of integers and extremes, whose order does not matter. A block updates its slots
// atomically, and at its end adds them to the totals.
//
// If the bins outnumber the slots, those are a direct-mapped cache: a slot belongs to the first bin
// that asks for it, and other bins go straight to the totals. Popular bins mostly come first, so
// they seldom make the atomics there wait for each other.
#include "passes/array/block.h"
#include "passes/array/gpu_histograms.h"
#include "passes/array/shared_bins.h"

namespace gk::array_passes {
namespace {

// An H100 holds this many blocks with this much shared memory.
constexpr std::int64_t kAtomicBlocks = 792;
constexpr std::int64_t kAtomicBytes = 32768;

// No instruction finds the extreme of reals. It soon stops changing, so most updates only read.
void update_extreme(Builder& b, Monoid monoid, Value array, Value offset, Value value) {
  const Type type = b.function().type(value);
  const auto bits = [&](Value x) {
    return b.reinterpret(x, size_in_bytes(type) == 8 ? Type::Int64 : Type::Int32);
  };
  const auto attempt = [&](const Values& seen, const LeaveIf& leave_if) {
    Value best = Operator{monoid, type}.combine(b, seen, {value})[0];
    // Of two zeros, the negative is the less, whichever comes first.
    const Value zero = b.apply(monoid == Monoid::Min ? Op::Or : Op::And, {bits(best), bits(value)});
    best = b.select(b.equal(best, value), b.reinterpret(zero, type), best);
    leave_if(b.equal(bits(best), bits(seen[0])), {});
    const Value found = atomic(b, Atomic::CompareAndSwap, type, array, offset, {seen[0], best});
    leave_if(b.equal(bits(found), bits(seen[0])), {});
    return Values{found};
  };
  repeat(b, {atomic(b, Atomic::Read, type, array, offset)}, attempt);
}

void update_atomically(Builder& b, Monoid monoid, Value array, Value offset, Value value) {
  const Type type = b.function().type(value);
  if (is_real(type)) return update_extreme(b, monoid, array, offset, value);
  const Atomic extreme = monoid == Monoid::Min ? Atomic::Min : Atomic::Max;
  atomic(b, monoid == Monoid::Add ? Atomic::Add : extreme, type, array, offset, {value});
}

// The logarithm of the number of slots, each of which has a tag.
int count_slot_bits(const Function& function, const Grouping& grouping) {
  const std::int64_t bytes = grouping.state_bytes(function) + size_in_bytes(Type::Int32);
  int bits = 0;
  while (bytes << (bits + 1) <= kAtomicBytes) ++bits;
  return bits;
}

class AtomicBlock {
 public:
  AtomicBlock(Builder& b, const Grouping& grouping, Value thread)
      : b_(b),
        grouping_(grouping),
        slot_bits_(count_slot_bits(b.function(), grouping)),
        slots_(std::int64_t{1} << slot_bits_),
        bins_(b, grouping, thread, slots_, grouping.bins, kWarpBits),
        is_cache_(b.less(i64(b, slots_), grouping.bins)),
        tags_(allocate_shared(b, Type::Int32, slots_).result()) {
    when(b, is_cache_, [&] {
      bins_.share(b, i64(b, slots_), [&](Value slot) { b.store(tags_, slot, no_tag()); });
    });
    block_barrier(b);
  }

  void add(const Grouping::Item& item) {
    const Value slot =
        bins_.slot_of(b_, b_.convert(b_.and_(item.bin, i64(b_, slots_ - 1)), Type::Int32));
    const auto in_slot = [&] {
      for (std::size_t k = 0; k < item.values.size(); ++k)
        update_atomically(b_, monoid(k), bins_.array(k), slot, item.values[k]);
      return Values{};
    };
    const auto in_totals = [&] {
      for (std::size_t k = 0; k < item.values.size(); ++k)
        add_to_total(k, item.bin, item.values[k]);
      return Values{};
    };
    when(b_, item.has_bin, [&] {
      const Value has_slot =
          choose(b_, is_cache_, [&] { return claim(slot, item.bin); }, b_.function().boolean(true));
      choose(b_, has_slot, in_slot, in_totals);
    });
  }

  void finish() {
    block_barrier(b_);
    bins_.for_each_bin(b_, [&](Value slot, const Values& state) {
      const Value tag =
          choose(b_, is_cache_, [&] { return b_.load(Type::Int32, tags_, slot); }, i32(b_, 0));
      const Value bin = b_.add(b_.mul(b_.convert(tag, Type::Int64), i64(b_, slots_)), slot);
      for (std::size_t k = 0; k < state.size(); ++k) {
        when(b_, b_.not_(b_.equal(state[k], grouping_.neutral[k])),
             [&] { add_to_total(k, bin, state[k]); });
      }
    });
  }

 private:
  Value no_tag() const { return i32(b_, -1); }
  Monoid monoid(std::size_t k) const { return grouping_.accumulators[k].op.monoid; }

  // Gives whether the slot belongs to the bin.
  Value claim(Value slot, Value bin) {
    const Value tag = b_.convert(shift_right(b_, bin, i64(b_, slot_bits_)), Type::Int32);
    const Value seen = atomic(b_, Atomic::Read, Type::Int32, tags_, slot);
    const auto take = [&] {
      const Value old =
          atomic(b_, Atomic::CompareAndSwap, Type::Int32, tags_, slot, {no_tag(), tag});
      return b_.select(b_.equal(old, no_tag()), tag, old);
    };
    return b_.equal(choose(b_, b_.equal(seen, no_tag()), take, seen), tag);
  }

  void add_to_total(std::size_t k, Value bin, Value value) {
    const Node& histogram = *grouping_.accumulators[k].histograms[0];
    update_atomically(b_, monoid(k), grouping_.totals.at(&histogram), bin,
                      total_of(b_, histogram, {value}));
  }

  Builder& b_;
  const Grouping& grouping_;
  const int slot_bits_;
  const std::int64_t slots_;
  const SharedBins bins_;
  const Value is_cache_;
  const Value tags_;  // Of each slot: its bin divided by the number of slots, or -1.
};

}  // namespace

void write_atomic_histogram(Builder& b, const Grouping& grouping) {
  ParallelForBuilder each(b, grouping.bins, i64(b, 1), grouping.site());
  grouping.store_totals(b, each.row(), grouping.neutral);
  each.finish();

  const Value n = grouping.iterations();
  const Value chunk = chunk_length(b, grouping, i64(b, kAtomicBlocks));
  launch_blocks(b, grouping, divide_up(b, n, chunk), [&](Value number, Value thread) {
    AtomicBlock block(b, grouping, thread);
    const Value first = b.mul(number, chunk);
    for_each_tile(b, grouping, thread, first, b.apply(Op::Min, {b.add(first, chunk), n}), {},
                  [&](const Grouping::Items& items) {
                    for (const Grouping::Item& item : items) block.add(item);
                  });
    block.finish();
  });
}

}  // namespace gk::array_passes
