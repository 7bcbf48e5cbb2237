// Sums of reals by bin, in an order that depends only on the sizes and the data.
//
// The bins are cut into *windows* that fit in shared memory. A block adds up one window over one
// chunk of the iterations, and leaves partial totals for a last launch to combine. With few
// windows, each runs all the iterations. With many, the iterations are first sorted by window,
// which takes one pass of a radix sort for up to 255 windows. The chunks then cut that order, so a
// window gets blocks in proportion to its iterations, however skewed the groups are.
#include <limits>

#include "passes/array/gpu_histograms.h"
#include "passes/array/shared_bins.h"
#include "passes/array/warp.h"

namespace gk::array_passes {
namespace {

// An H100 holds this many blocks with this much shared memory.
constexpr std::int64_t kOrderedBlocks = 528;
constexpr std::int64_t kOrderedBytes = 48000;
// A sort is quicker only with more windows than this, that would run more iterations than this.
constexpr std::int64_t kMaxWindowsUnsorted = 3;
constexpr double kMaxIterationsUnsorted = 3e6;
constexpr std::int64_t kMaxSorted = std::numeric_limits<std::int32_t>::max() - 1;

Value lanes_where(Builder& b, Value holds) { return b.convert(ballot(b, holds), Type::Int32); }

// The length of the prefix of a non-empty range that passes a test. Each step tries a position for
// each lane, so there are a fifth as many dependent loads as in a binary search.
Value search_by_warp(Builder& b, Value end, int site, const std::function<Value(Value)>& passes) {
  const auto narrow = [&](const Values& range, const LeaveIf& leave_if) {
    const Value step = divide_up(b, range[1], i64(b, kWarpSize));
    ParallelForBuilder lanes(b, i64(b, kWarpSize), i64(b, 1), site);
    const Value length = b.add(range[0], b.mul(b.add(lanes.row(), i64(b, 1)), step));
    const Value last = b.sub(b.apply(Op::Min, {length, end}), i64(b, 1));
    const Value passed =
        lanes.yield(Op::Count, {b.and_(b.less_equal(length, end), passes(last))}, Type::Int64);
    lanes.finish();
    const Value known = b.add(range[0], b.mul(passed, step));
    leave_if(b.equal(step, i64(b, 1)), {known});
    return Values{known, step};
  };
  return repeat(b, {i64(b, 0), end}, narrow)[0];
}

// The lanes of a warp that want the same slot, which are *peers*, first combine their states. Warps
// that share a copy of the bins then take turns.
class OrderedBlock {
 public:
  OrderedBlock(Builder& b, const Grouping& grouping, const SharedBins& bins, Value thread,
               Value first_bin)
      : b_(b),
        grouping_(grouping),
        bins_(bins),
        warp_(shift_right(b, thread, i32(b, kWarpBits))),
        lane_(b.and_(thread, i32(b, kWarpSize - 1))),
        first_bin_(first_bin) {}

  void add(const Grouping::Items& items) {
    Values are_inside;
    Values own_bins;
    for (const Grouping::Item& item : items) {
      const Value bin = b_.sub(item.bin, first_bin_);
      const Value is_inside =
          b_.apply(Op::Within, {b_.add(bin, i64(b_, 1)), b_.convert(bins_.bins(), Type::Int64)});
      are_inside.push_back(b_.and_(item.has_bin, is_inside));
      own_bins.push_back(b_.convert(bin, Type::Int32));
    }
    const Values peers = find_peers(are_inside, own_bins);
    std::vector<Update> updates;
    for (std::size_t k = 0; k < items.size(); ++k) {
      const Value is_first = b_.equal(b_.and_(peers[k], low_bits(b_, lane_)), i32(b_, 0));
      updates.push_back({b_.and_(are_inside[k], is_first), bins_.slot_of(b_, own_bins[k]),
                         combine_peers(b_.select(are_inside[k], peers[k], i32(b_, 0)),
                                       grouping_.single(items[k].values))});
    }
    take_turns(updates);
  }

 private:
  struct Update {
    Value is_due;
    Value slot;
    Values state;
  };

  // For each item, a bit for each peer. It takes a vote for each bit of the bins.
  Values find_peers(const Values& are_inside, const Values& own_bins) {
    const Value sharing = bins_.sharing_lane_bits(b_);
    const Value others = b_.sub(i32(b_, kWarpSize), shift_left(b_, i32(b_, 1), sharing));
    const Value sharers = shift_left(b_, shift_right(b_, i32(b_, -1), others),
                                     shift_left(b_, shift_right(b_, lane_, sharing), sharing));
    Values state;
    for (const Value is_inside : are_inside)
      state.push_back(b_.and_(lanes_where(b_, is_inside), sharers));
    state.push_back(i32(b_, 1));
    const Value end = b_.select(b_.equal(sharing, i32(b_, 0)), i32(b_, 0), bins_.bins());
    return repeat(b_, state, [&](Values peers, const LeaveIf& leave_if) {
      const Value bit = peers.back();
      peers.pop_back();
      leave_if(b_.less_equal(end, bit), peers);
      for (std::size_t k = 0; k < peers.size(); ++k) {
        const Value is_clear = b_.equal(b_.and_(own_bins[k], bit), i32(b_, 0));
        const Value flip = b_.select(is_clear, i32(b_, 0), i32(b_, -1));
        peers[k] = b_.and_(peers[k], b_.apply(Op::Xor, {lanes_where(b_, is_clear), flip}));
      }
      peers.push_back(b_.add(bit, bit));
      return peers;
    });
  }

  // The peers form a list, which pointer jumping adds up in its first lane. That takes at most five
  // steps. The last lane's link is 32.
  Values combine_peers(Value peers, Values state) {
    const Value later = b_.and_(peers, shift_left(b_, i32(b_, -2), lane_));
    const Value below_next =
        b_.and_(b_.sub(later, i32(b_, 1)), b_.apply(Op::Xor, {later, i32(b_, -1)}));
    state.push_back(b_.apply(Op::CountBits, {below_next}));
    return repeat(b_, state, [&](const Values& own, const LeaveIf& leave_if) {
      const Values total(own.begin(), own.end() - 1);
      const Value has_link = b_.less(own.back(), i32(b_, kWarpSize));
      leave_if(b_.equal(lanes_where(b_, has_link), i32(b_, 0)), total);
      const Values linked = shuffle(b_, own, b_.select(has_link, own.back(), lane_));
      const Values sum = grouping_.combine(b_, total, {linked.begin(), linked.end() - 1});
      Values following = select(b_, has_link, sum, total);
      following.push_back(linked.back());
      return following;
    });
  }

  void take_turns(const std::vector<Update>& updates) {
    const Value last = low_bits(b_, bins_.sharing_warp_bits(b_));
    const Value own_turn = b_.and_(warp_, last);
    repeat(b_, {i32(b_, 0)}, [&](const Values& turn, const LeaveIf& leave_if) {
      when(b_, b_.equal(turn[0], own_turn), [&] {
        for (const Update& update : updates) {
          when(b_, update.is_due, [&] { bins_.add(b_, update.slot, update.state); });
          b_.insert(Op::Fence, {}).attribute = FenceOrder{Scope::Warp, true};
        }
      });
      when(b_, b_.less(i32(b_, 0), last), [&] { block_barrier(b_); });
      leave_if(b_.equal(turn[0], last), {});
      return Values{b_.add(turn[0], i32(b_, 1))};
    });
  }

  Builder& b_;
  const Grouping& grouping_;
  const SharedBins& bins_;
  const Value warp_;
  const Value lane_;
  const Value first_bin_;
};

class OrderedHistogram {
 public:
  OrderedHistogram(Builder& b, const Grouping& grouping)
      : b_(b),
        grouping_(grouping),
        n_(grouping.iterations()),
        slots_(kOrderedBytes / grouping.state_bytes(b.function())),
        windows_(divide_up(b, b.apply(Op::Max, {grouping.bins, one()}), i64(b, slots_))) {}

  void run() {
    const Value all_iterations =
        b_.mul(b_.convert(windows_, Type::Double), b_.convert(n_, Type::Double));
    const Value pays =
        b_.and_(b_.less(i64(b_, kMaxWindowsUnsorted), windows_),
                b_.less(b_.function().real(Type::Double, kMaxIterationsUnsorted), all_iterations));
    const Value fits = b_.less(b_.apply(Op::Max, {n_, windows_}), i64(b_, kMaxSorted));
    choose(b_, b_.and_(pays, fits), [&] { return run_sorted(); }, [&] { return run_unsorted(); });
  }

 private:
  // A block's window, and its positions among the iterations.
  struct Work {
    Value window;
    Value first;
    Value end;
  };
  // The blocks that have one window.
  struct Blocks {
    Value first;
    Value count;
    Value step;
  };

  Value one() const { return i64(b_, 1); }
  Value divide(Value x, Value y) { return b_.apply(Op::FloorDiv, {x, y}); }

  // The windows of a chunk are neighbours, so that all but one find its data in the cache.
  Values run_unsorted() {
    const Value width = divide_up(b_, b_.apply(Op::Max, {grouping_.bins, one()}), windows_);
    const Value chunk = chunk_length(b_, grouping_, divide(i64(b_, kOrderedBlocks), windows_));
    const Value chunks = divide_up(b_, n_, chunk);
    const Values partials = fill(b_.mul(chunks, windows_), width, {}, [&](Value block) {
      const Value number = divide(block, windows_);
      const Value first = b_.mul(number, chunk);
      return Work{b_.sub(block, b_.mul(number, windows_)), first,
                  b_.apply(Op::Min, {b_.add(first, chunk), n_})};
    });
    combine(partials, width, [&](Value window) { return Blocks{window, chunks, windows_}; });
    return {};
  }

  // A new block begins at each chunk and at each window. Iterations that have no bin come last, in
  // a window of their own whose blocks do nothing.
  Values run_sorted() {
    const Value width = i64(b_, slots_);
    const auto [order, starts] = sort_by_window(width);
    const Value room = b_.sub(i64(b_, kOrderedBlocks), windows_);
    const Value chunk =
        chunk_length(b_, grouping_, b_.apply(Op::Max, {room, i64(b_, kOrderedBlocks / 2)}));
    const auto start_of = [&, starts = starts](Value window) {
      return b_.load(Type::Int64, starts, b_.apply(Op::Min, {window, windows_}));
    };
    const auto find_work = [&](Value block) {
      const auto chunk_start = [&](Value window) { return b_.mul(b_.sub(block, window), chunk); };
      const Value window = search(b_, windows_, [&](Value k) {
        return b_.less_equal(chunk_start(k), start_of(b_.add(k, one())));
      });
      const Value first = chunk_start(window);
      return Work{window, b_.apply(Op::Max, {first, start_of(window)}),
                  b_.apply(Op::Min, {b_.add(first, chunk), start_of(b_.add(window, one()))})};
    };
    const Values partials = fill(b_.add(divide(n_, chunk), windows_), width, order, find_work);
    b_.insert(Op::Free, {order});
    combine(partials, width, [&](Value window) {
      const Value first = divide(start_of(window), chunk);
      const Value last = divide(start_of(b_.add(window, one())), chunk);
      return Blocks{b_.add(window, first), b_.add(b_.sub(last, first), one()), one()};
    });
    b_.insert(Op::Free, {starts});
    return {};
  }

  // Gives the iterations in order, and the position at which each window starts.
  std::pair<Value, Value> sort_by_window(Value width) {
    const Value keys = make_array(b_, Op::New, Type::Int32, {n_}).result();
    ParallelForBuilder each(b_, n_, one(), grouping_.site());
    each.node().attribute = grouping_.loop->attribute;
    const Grouping::Item item = grouping_.run_iteration(b_, each.row());
    const Value window = b_.select(item.has_bin, divide(item.bin, width), windows_);
    b_.store(keys, each.row(), b_.convert(window, Type::Int32));
    each.finish();

    const Value bound = b_.add(windows_, one());
    Node& sort = make_array(b_, Op::Library, Type::Int32, {n_, keys, bound});
    sort.attribute = Library::Order;
    sort.site = grouping_.site();
    const Value order = sort.result();

    const Value starts = make_array(b_, Op::New, Type::Int64, {bound}).result();
    ParallelForBuilder windows(b_, bound, one(), grouping_.site());
    const Value start = search_by_warp(b_, n_, grouping_.site(), [&](Value position) {
      const Value iteration = b_.convert(b_.load(Type::Int32, order, position), Type::Int64);
      return b_.less(b_.convert(b_.load(Type::Int32, keys, iteration), Type::Int64), windows.row());
    });
    b_.store(starts, windows.row(), start);
    windows.finish();
    b_.insert(Op::Free, {keys});
    return {order, starts};
  }

  // Gives an array for each number of a state, which has `width` bins for each block.
  Values fill(Value blocks, Value width, Value order, const std::function<Work(Value)>& find_work) {
    Values partials;
    for (const Value number : grouping_.neutral) {
      const Type type = b_.function().type(number);
      partials.push_back(make_array(b_, Op::New, type, {b_.mul(blocks, width)}).result());
    }
    launch_blocks(b_, grouping_, blocks, [&](Value number, Value thread) {
      const Work work = find_work(number);
      const SharedBins bins(b_, grouping_, thread, slots_, width, kBlockBits);
      block_barrier(b_);
      OrderedBlock block(b_, grouping_, bins, thread, b_.mul(work.window, width));
      for_each_tile(b_, grouping_, thread, work.first, work.end, order,
                    [&](const Grouping::Items& items) { block.add(items); });
      block_barrier(b_);
      bins.for_each_bin(b_, [&](Value bin, const Values& state) {
        for (std::size_t k = 0; k < state.size(); ++k)
          b_.store(partials[k], b_.add(b_.mul(number, width), bin), state[k]);
      });
    });
    return partials;
  }

  void combine(const Values& partials, Value width, const std::function<Blocks(Value)>& blocks_of) {
    ParallelForBuilder each(b_, grouping_.bins, one(), grouping_.site());
    const Value window = divide(each.row(), width);
    const Blocks blocks = blocks_of(window);
    const Value first = b_.add(each.row(), b_.mul(b_.sub(blocks.first, window), width));
    ParallelForBuilder parts(b_, blocks.count, one(), grouping_.site());
    const Value offset = b_.add(first, b_.mul(parts.row(), b_.mul(blocks.step, width)));
    Values state;
    for (std::size_t k = 0; k < partials.size(); ++k)
      state.push_back(b_.load(b_.function().type(grouping_.neutral[k]), partials[k], offset));
    grouping_.store_totals(b_, each.row(), grouping_.reduce(b_, parts, state));
    each.finish();
    for (const Value partial : partials) b_.insert(Op::Free, {partial});
  }

  Builder& b_;
  const Grouping& grouping_;
  const Value n_;
  const std::int64_t slots_;
  const Value windows_;
};

}  // namespace

void write_ordered_histogram(Builder& b, const Grouping& grouping) {
  OrderedHistogram(b, grouping).run();
}

}  // namespace gk::array_passes
