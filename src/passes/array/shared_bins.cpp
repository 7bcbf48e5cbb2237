// Histograms in a block's shared memory. Few bins are kept in several copies, so that threads
// seldom want the same one, and the copies are combined as a tree at the end.
#include <algorithm>

#include "passes/array/block_bins.h"
#include "passes/array/task.h"

namespace gk::array_passes {
namespace {

constexpr int kWarpBits = 5;
constexpr int kBlockBits = 8;
static_assert(kWarpSize == 1 << kWarpBits && kGpuBlock == 1 << kBlockBits);

Value shift_left(Builder& b, Value x, Value bits) { return b.apply(Op::ShiftLeft, {x, bits}); }
Value shift_right(Builder& b, Value x, Value bits) { return b.apply(Op::ShiftRight, {x, bits}); }
Value bits_below(Builder& b, Value bit) { return b.sub(shift_left(b, i64(b, 1), bit), i64(b, 1)); }

// The position of the highest bit of a positive number below 2^53.
Value highest_bit(Builder& b, Value x) {
  const Value bits = b.reinterpret(b.convert(x, Type::Double), Type::Int64);
  return b.sub(shift_right(b, bits, i64(b, 52)), i64(b, 1023));
}

Value ballot(Builder& b, Value vote) {
  Node& node = b.insert(Op::Ballot, {vote}, Type::Int64);
  node.role = Role::Converged;
  return node.result();
}

Value shuffle_from(Builder& b, Value x, Value lane) {
  return b.insert(Op::Shuffle, {x, b.convert(lane, Type::Int32)}, b.function().type(x)).result();
}

Value shared_array(Builder& b, Type type, std::int64_t length) {
  Function& f = b.function();
  Node& node = b.insert(Op::Allocate, {i64(b, length)}, Type::Pointer);
  node.attribute = ScratchId{static_cast<int>(f.scratch.size())};
  f.scratch.push_back({type, true, length});
  return node.result();
}

// States in slots, with an array for each of their numbers. The copies of a bin are neighbours.
class SharedBins : public BlockBins {
 protected:
  SharedBins(const Grouping& grouping, std::int64_t slots, int site)
      : grouping_(grouping), slots_(slots), site_(site) {}

  // Makes as many copies of the bins as fit, up to a limit.
  void make_slots(Builder& b, const BlockPlace& place, Value bins, int max_copy_bits) {
    place_ = place;
    const Value room = b.apply(Op::FloorDiv, {i64(b, slots_), b.apply(Op::Max, {bins, i64(b, 1)})});
    copy_bits_ = b.apply(
        Op::Min, {highest_bit(b, b.apply(Op::Max, {room, i64(b, 1)})), i64(b, max_copy_bits)});
    bins_ = b.apply(Op::Min, {bins, i64(b, slots_)});
    for (const Value number : grouping_.neutral)
      arrays_.push_back(shared_array(b, b.function().type(number), slots_));
    share(b, shift_left(b, bins_, copy_bits_),
          [&](Value slot) { write(b, slot, grouping_.neutral); });
  }

  // Shares a loop among the block's threads.
  void share(Builder& b, Value end, const std::function<void(Value)>& body) const {
    count(b, place_.thread, end, i64(b, kGpuBlock), body);
  }

  Values read(Builder& b, Value slot) const {
    Values state = grouping_.neutral;
    for (std::size_t k = 0; k < state.size(); ++k)
      state[k] = b.load(b.function().type(state[k]), arrays_[k], slot);
    return state;
  }

  void write(Builder& b, Value slot, const Values& state) const {
    for (std::size_t k = 0; k < state.size(); ++k) b.store(arrays_[k], slot, state[k]);
  }

  // Gives each bin, with its state over all its copies, to one thread.
  void for_each_bin(Builder& b, const std::function<void(Value, const Values&)>& take) const {
    count(b, i64(b, 0), copy_bits_, i64(b, 1), [&](Value level) {
      const Value half_bits = b.sub(b.sub(copy_bits_, level), i64(b, 1));
      share(b, shift_left(b, bins_, half_bits), [&](Value pair) {
        const Value slot = b.add(shift_left(b, shift_right(b, pair, half_bits), copy_bits_),
                                 b.and_(pair, bits_below(b, half_bits)));
        const Values earlier = read(b, slot);
        const Values later = read(b, b.add(slot, shift_left(b, i64(b, 1), half_bits)));
        write(b, slot, grouping_.combine(b, earlier, later));
      });
      block_barrier(b);
    });
    share(b, bins_, [&](Value bin) { take(bin, read(b, shift_left(b, bin, copy_bits_))); });
  }

  const Grouping& grouping_;
  const std::int64_t slots_;
  const int site_;
  BlockPlace place_;
  Value bins_;       // How many the slots hold.
  Value copy_bits_;  // The logarithm of the number of copies.
  Values arrays_;
};

// Exact operations are atomic. If the bins outnumber the slots, those are a direct-mapped cache: a
// slot belongs to the first bin that asks for it, and other bins go straight to global memory.
// Popular bins mostly come first, so they seldom make the atomics there wait for each other.
class AtomicBins final : public SharedBins {
 public:
  AtomicBins(const Grouping& grouping, int slot_bits, int site)
      : SharedBins(grouping, std::int64_t{1} << slot_bits, site), slot_bits_(slot_bits) {}

  void before_launch(Builder& b, Value /*chunks*/) override { grouping_.clear_totals(b, site_); }
  void after_launch(Builder& /*b*/) override {}

  void begin(Builder& b, const BlockPlace& place) override {
    make_slots(b, place, grouping_.bins, kWarpBits);
    is_cache_ = b.less(i64(b, slots_), grouping_.bins);
    tags_ = shared_array(b, Type::Int32, slots_);
    when(b, is_cache_,
         [&] { share(b, i64(b, slots_), [&](Value slot) { b.store(tags_, slot, no_tag(b)); }); });
  }

  void add(Builder& b, const std::vector<Grouping::Item>& items,
           const Values& /*offsets*/) override {
    for (const Grouping::Item& item : items) {
      when(b, b.and_(item.has_bin, b.equal(place_.window, i64(b, 0))), [&] { add_item(b, item); });
    }
  }

  void end(Builder& b) override {
    for_each_bin(b, [&](Value slot, const Values& state) {
      const auto find_tag = [&] { return b.load(Type::Int32, tags_, slot); };
      const Value tag = choose(b, is_cache_, find_tag, b.function().integer(Type::Int32, 0));
      const Value bin = b.add(b.mul(b.convert(tag, Type::Int64), i64(b, slots_)), slot);
      for (std::size_t k = 0; k < state.size(); ++k) {
        when(b, b.not_(b.equal(state[k], grouping_.neutral[k])),
             [&] { add_to_total(b, k, bin, state[k]); });
      }
    });
  }

 private:
  static Value no_tag(Builder& b) { return b.function().integer(Type::Int32, -1); }

  void add_item(Builder& b, const Grouping::Item& item) const {
    const Value copy = b.and_(place_.thread, bits_below(b, copy_bits_));
    const Value slot = b.and_(b.add(shift_left(b, item.bin, copy_bits_), copy), i64(b, slots_ - 1));
    const auto claim = [&] {
      const Value tag = b.convert(shift_right(b, item.bin, i64(b, slot_bits_)), Type::Int32);
      const Value seen = atomic(b, Atomic::Read, Type::Int32, tags_, slot);
      const auto take = [&] {
        const Value old =
            atomic(b, Atomic::CompareAndSwap, Type::Int32, tags_, slot, {no_tag(b), tag});
        return b.select(b.equal(old, no_tag(b)), tag, old);
      };
      return b.equal(choose(b, b.equal(seen, no_tag(b)), take, seen), tag);
    };
    const auto in_slot = [&] {
      for (std::size_t k = 0; k < arrays_.size(); ++k)
        update(b, grouping_.accumulators[k].op.monoid, arrays_[k], slot, item.values[k]);
      return Values{};
    };
    const auto in_totals = [&] {
      for (std::size_t k = 0; k < arrays_.size(); ++k) add_to_total(b, k, item.bin, item.values[k]);
      return Values{};
    };
    choose(b, choose(b, is_cache_, claim, b.function().boolean(true)), in_slot, in_totals);
  }

  void add_to_total(Builder& b, std::size_t k, Value bin, Value value) const {
    const Node& histogram = *grouping_.accumulators[k].histograms[0];
    const Monoid monoid = histogram.get<Monoid>();
    update(b, monoid, grouping_.totals.at(&histogram), bin,
           total_of(b, histogram, monoid, {value}));
  }

  // No instruction finds the extreme of reals. It soon stops changing, so most updates only read.
  static void update(Builder& b, Monoid monoid, Value array, Value offset, Value value) {
    const Type type = b.function().type(value);
    if (is_integer(type) && monoid != Monoid::Max) {
      const Atomic kind = monoid == Monoid::Add   ? Atomic::Add
                          : monoid == Monoid::Min ? Atomic::Min
                                                  : Atomic::Max;
      atomic(b, kind, type, array, offset, {value});
      return;
    }
    const auto bits = [&](Value x) {
      return b.reinterpret(x, size_in_bytes(type) == 8 ? Type::Int64 : Type::Int32);
    };
    const auto attempt = [&](const Values& seen, const LeaveIf& leave_if) {
      Value best = Operator{monoid, type}.combine(b, seen, {value})[0];
      // Of two zeros, the negative is the less, whichever comes first.
      const Value zero =
          b.apply(monoid == Monoid::Min ? Op::Or : Op::And, {bits(best), bits(value)});
      best = b.select(b.equal(best, value), b.reinterpret(zero, type), best);
      leave_if(b.equal(bits(best), bits(seen[0])), {});
      const Value found = atomic(b, Atomic::CompareAndSwap, type, array, offset, {seen[0], best});
      leave_if(b.equal(bits(found), bits(seen[0])), {});
      return Values{found};
    };
    repeat(b, {atomic(b, Atomic::Read, type, array, offset)}, attempt);
  }

  const int slot_bits_;
  Value is_cache_;
  Value tags_;  // Of each slot: its bin divided by the number of slots, or -1.
};

// Sums of reals are made in an order that depends only on the sizes and the data. Consecutive
// threads share a copy. The lanes of a warp that have the same slot first combine their states, and
// warps that share a copy take turns. Each block leaves partial totals for a second launch.
class OrderedBins final : public SharedBins {
 public:
  OrderedBins(const Grouping& grouping, std::int64_t slots, int site)
      : SharedBins(grouping, slots, site) {}

  void before_launch(Builder& b, Value chunks) override {
    chunks_ = chunks;
    for (const Grouping::Accumulator& accumulator : grouping_.accumulators) {
      const Type type = Operator::of(b.function(), *accumulator.histograms[0]).type;
      const Value length = b.mul(grouping_.bins, terms_in_bin(b, accumulator));
      partials_.push_back(make_array(b, Op::New, type, {length}).result());
    }
  }

  void begin(Builder& b, const BlockPlace& place) override {
    const Value last = b.add(grouping_.bins, b.sub(place.windows, i64(b, 1)));
    make_slots(b, place, b.apply(Op::FloorDiv, {last, place.windows}), kBlockBits);
    first_bin_ = b.mul(place.window, bins_);
    sharer_bits_ = b.sub(i64(b, kBlockBits), copy_bits_);
    lane_ = b.and_(place.thread, i64(b, kWarpSize - 1));
  }

  void add(Builder& b, const std::vector<Grouping::Item>& items,
           const Values& /*offsets*/) override {
    std::vector<Update> updates;
    updates.reserve(items.size());
    for (const Grouping::Item& item : items) updates.push_back(combine_in_warp(b, item));
    const Value turn_bits = b.apply(Op::Max, {b.sub(sharer_bits_, i64(b, kWarpBits)), i64(b, 0)});
    const Value own_turn =
        b.and_(shift_right(b, place_.thread, i64(b, kWarpBits)), bits_below(b, turn_bits));
    count(b, i64(b, 0), shift_left(b, i64(b, 1), turn_bits), i64(b, 1), [&](Value turn) {
      when(b, b.equal(turn, own_turn), [&] {
        for (const Update& update : updates) {
          when(b, update.is_due, [&] {
            write(b, update.slot, grouping_.combine(b, read(b, update.slot), update.state));
          });
          b.insert(Op::Fence, {}).attribute = FenceOrder{Scope::Warp, true};
        }
      });
      when(b, b.less(i64(b, 0), turn_bits), [&] { block_barrier(b); });
    });
  }

  void end(Builder& b) override {
    for_each_bin(b, [&](Value own, const Values& state) {
      const Value bin = b.add(first_bin_, own);
      when(b, b.less(bin, grouping_.bins), [&] { store_partials(b, bin, state); });
    });
  }

  void after_launch(Builder& b) override {
    ParallelForBuilder each(b, grouping_.bins, i64(b, 1), site_);
    for (std::size_t k = 0; k < partials_.size(); ++k) {
      const std::vector<const Node*>& histograms = grouping_.accumulators[k].histograms;
      const Type type = Operator::of(b.function(), *histograms[0]).type;
      const Value length = terms_in_bin(b, grouping_.accumulators[k]);
      ParallelForBuilder terms(b, length, i64(b, 1), site_);
      const Value term =
          b.load(type, partials_[k], b.apply(Op::Offset, {terms.row(), each.row(), length}));
      Values totals;
      for (const Node* histogram : histograms) {
        totals.push_back(terms.yield(Op::Reduce, {b.function().boolean(true), term}, type,
                                     histogram->get<Monoid>()));
      }
      terms.finish();
      for (std::size_t h = 0; h < totals.size(); ++h)
        b.store(grouping_.totals.at(histograms[h]), each.row(), totals[h]);
    }
    each.finish();
    for (const Value partial : partials_) b.insert(Op::Free, {partial});
  }

 private:
  struct Update {
    Value is_due;
    Value slot;
    Values state;
  };

  // The results of an accumulator that stand for its state, as terms of the final reduction.
  static std::vector<Monoid> terms_of(const Grouping::Accumulator& accumulator) {
    const Monoid monoid = accumulator.op.monoid;
    if (monoid == Monoid::Sum || monoid == Monoid::Residue) return {Monoid::Sum, Monoid::Residue};
    return {monoid};
  }

  Value terms_in_bin(Builder& b, const Grouping::Accumulator& accumulator) const {
    return b.mul(chunks_, i64(b, static_cast<std::int64_t>(terms_of(accumulator).size())));
  }

  void store_partials(Builder& b, Value bin, const Values& state) const {
    for (std::size_t k = 0; k < partials_.size(); ++k) {
      const Grouping::Accumulator& accumulator = grouping_.accumulators[k];
      const std::vector<Monoid> terms = terms_of(accumulator);
      Value offset = b.mul(b.add(b.mul(bin, chunks_), place_.chunk),
                           i64(b, static_cast<std::int64_t>(terms.size())));
      for (const Monoid term : terms) {
        b.store(partials_[k], offset,
                total_of(b, *accumulator.histograms[0], term, accumulator.numbers_of(state)));
        offset = b.add(offset, i64(b, 1));
      }
    }
  }

  // The lanes that have a bin, the same one as this lane, and share its copy. It takes a vote for
  // each bit of the bin, a few bits at a time.
  Value find_peers(Builder& b, Value has_bin, Value bin) const {
    constexpr int kBitsAtOnce = 4;
    const Value lane_bits = b.apply(Op::Min, {sharer_bits_, i64(b, kWarpBits)});
    const Value sharers = shift_left(b, bits_below(b, shift_left(b, i64(b, 1), lane_bits)),
                                     shift_left(b, shift_right(b, lane_, lane_bits), lane_bits));
    const Value bits =
        highest_bit(b, b.apply(Op::Max, {b.sub(b.add(bins_, bins_), i64(b, 1)), i64(b, 1)}));
    const auto vote = [&](Value first, const Values& so_far) {
      const Value rest = shift_right(b, bin, first);
      Value peers = so_far[0];
      for (int k = 0; k < kBitsAtOnce; ++k) {
        const Value is_clear = b.equal(b.and_(rest, i64(b, 1 << k)), i64(b, 0));
        const Value votes = ballot(b, is_clear);
        peers =
            b.and_(peers, b.select(is_clear, votes, b.apply(Op::Xor, {votes, i64(b, kEveryLane)})));
      }
      return Values{peers};
    };
    return count(b, i64(b, 0), bits, i64(b, kBitsAtOnce), {b.and_(ballot(b, has_bin), sharers)},
                 vote)[0];
  }

  // The peers form a list from the last lane down, which pointer jumping sums in at most five
  // steps.
  Update combine_in_warp(Builder& b, const Grouping::Item& item) const {
    const Value bin = b.sub(item.bin, first_bin_);
    const Value has_bin = b.and_(item.has_bin, b.apply(Op::Within, {b.add(bin, i64(b, 1)), bins_}));
    const Value slot =
        b.add(shift_left(b, bin, copy_bits_), shift_right(b, place_.thread, sharer_bits_));
    const auto alone = [&] {
      Values found = grouping_.single(item.values);
      found.push_back(has_bin);
      return found;
    };
    const auto jump = [&](const Values& carried, const LeaveIf& leave_if) {
      const Values state(carried.begin(), carried.end() - 1);
      const Value link = carried.back();
      const Value has_link = b.less_equal(b.like(link, 0), link);
      leave_if(b.equal(ballot(b, has_link), i64(b, 0)), state);
      const Value source = b.select(has_link, link, b.convert(lane_, Type::Int32));
      Values earlier;
      for (const Value number : state) earlier.push_back(shuffle_from(b, number, source));
      Values following = select(b, has_link, grouping_.combine(b, earlier, state), state);
      following.push_back(shuffle_from(b, link, source));
      return following;
    };
    const auto together = [&] {
      const Value peers = b.select(has_bin, find_peers(b, has_bin, bin), i64(b, 0));
      const Value lower = b.and_(peers, bits_below(b, lane_));
      const Value link = b.select(b.equal(lower, i64(b, 0)), i64(b, -1), highest_bit(b, lower));
      Values carried = grouping_.single(item.values);
      carried.push_back(b.convert(link, Type::Int32));
      Values found = repeat(b, carried, jump);
      found.push_back(b.equal(shift_right(b, peers, lane_), i64(b, 1)));
      return found;
    };
    const Values found = choose(b, b.equal(sharer_bits_, i64(b, 0)), alone, together);
    return {found.back(), slot, {found.begin(), found.end() - 1}};
  }

  static constexpr std::int64_t kEveryLane = (std::int64_t{1} << kWarpSize) - 1;

  Value chunks_;
  Values partials_;  // For each accumulator: the terms of each chunk, within each bin.
  Value first_bin_;
  Value sharer_bits_;  // The logarithm of the number of threads that share a copy.
  Value lane_;
};

}  // namespace

void block_barrier(Builder& b) { b.insert(Op::Barrier, {}).role = Role::Converged; }

std::unique_ptr<BlockBins> atomic_bins(const Function& function, const Grouping& grouping,
                                       std::int64_t bytes, int site) {
  const std::int64_t slot_bytes = grouping.state_bytes(function) + size_in_bytes(Type::Int32);
  int slot_bits = 0;
  while (slot_bytes << (slot_bits + 1) <= bytes) ++slot_bits;
  return std::make_unique<AtomicBins>(grouping, slot_bits, site);
}

std::unique_ptr<BlockBins> ordered_bins(const Function& function, const Grouping& grouping,
                                        std::int64_t bytes, int site) {
  return std::make_unique<OrderedBins>(grouping, bytes / grouping.state_bytes(function), site);
}

}  // namespace gk::array_passes
