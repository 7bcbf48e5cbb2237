// Histograms on a GPU. One kernel runs the loop's iterations, and hands what they yield to the
// method that suits each grouping. The choices depend on the sizes alone.
//
//   Counts, sums of integers, extremes    integer atomics, through a cache in shared memory
//   Sums of reals, in few bins            copies in shared memory, combined in a fixed order
//   ... in a few times more than fit      the same, with a window of the bins for each block
//   ... in many bins                      a sort by bin, and a segmented reduction
#include <algorithm>

#include "analysis/cost.h"
#include "passes/array/block_bins.h"
#include "passes/array/task.h"

namespace gk::array_passes {
namespace {

// An H100 holds 528 blocks that have this much shared memory, and 792 that have the less.
constexpr std::int64_t kOrderedBytes = 48000;
constexpr std::int64_t kOrderedBlocks = 528;
constexpr std::int64_t kAtomicBytes = 32768;
constexpr std::int64_t kAtomicBlocks = 792;
// Each window reads all the iterations, so beyond this many a sort is quicker.
constexpr std::int64_t kMaxWindows = 6;
// A block has at least this many iterations, to repay the clearing and combining of its slots.
constexpr std::int64_t kMinChunk = 4096;
constexpr std::int64_t kMaxChunk = std::int64_t{1} << 30;
constexpr std::int64_t kMaxSorted = (std::int64_t{1} << 31) - 2;
// A thread runs several cheap iterations before it adds any, so that their loads overlap.
constexpr int kIterationsAtOnce = 4;
constexpr double kCheapIteration = 48;

class GpuHistograms {
 public:
  GpuHistograms(Builder& b, const Node& loop)
      : b_(b),
        f_(b.function()),
        loop_(loop),
        iterations_(loop.operands[0]),
        groupings_(Grouping::all_in(f_, loop)),
        are_exact_(std::all_of(groupings_.begin(), groupings_.end(),
                               [](const Grouping& grouping) { return grouping.is_exact(); })),
        bytes_((are_exact_ ? kAtomicBytes : kOrderedBytes) /
               static_cast<std::int64_t>(groupings_.size())) {}

  Values run() {
    Value windows = i64(b_, 1);
    Value largest = iterations_;
    for (Grouping& grouping : groupings_) {
      grouping.make_totals(b_);
      if (grouping.is_exact()) continue;
      const Value slots = i64(b_, bytes_ / grouping.state_bytes(f_));
      windows = b_.apply(Op::Max, {windows, divide_up(grouping.bins, slots)});
      largest = b_.apply(Op::Max, {largest, grouping.bins});
    }
    const Value sorts = b_.and_(b_.less(i64(b_, kMaxWindows), windows),
                                b_.less_equal(largest, i64(b_, kMaxSorted)));
    choose(b_, sorts, [&] { return fill(true, i64(b_, 1)); }, [&] { return fill(false, windows); });

    Values results = loop_.results;
    for (const Grouping& grouping : groupings_) {
      for (const auto& [histogram, array] : grouping.totals)
        std::replace(results.begin(), results.end(), result_of(loop_, *histogram), array);
    }
    return results;
  }

 private:
  Value divide_up(Value x, Value y) {
    return b_.apply(Op::FloorDiv, {b_.add(x, b_.sub(y, i64(b_, 1))), y});
  }

  Value count_chunks(Value windows) {
    const Value most =
        b_.apply(Op::FloorDiv, {i64(b_, are_exact_ ? kAtomicBlocks : kOrderedBlocks), windows});
    const Value least =
        b_.add(b_.apply(Op::FloorDiv, {iterations_, i64(b_, kMaxChunk)}), i64(b_, 1));
    return b_.apply(Op::Max,
                    {b_.apply(Op::Min, {divide_up(iterations_, i64(b_, kMinChunk)), most}), least});
  }

  Values fill(bool sorts, Value windows) {
    const Value chunks = count_chunks(windows);
    std::vector<std::unique_ptr<BlockBins>> methods;
    for (const Grouping& grouping : groupings_) {
      methods.push_back(grouping.is_exact() ? atomic_bins(f_, grouping, bytes_, loop_.site)
                        : sorts             ? sorted_bins(grouping, iterations_, loop_.site)
                                            : ordered_bins(f_, grouping, bytes_, loop_.site));
      methods.back()->before_launch(b_, chunks);
    }

    const Value block_size = i64(b_, kGpuBlock);
    ParallelForBuilder threads(b_, b_.mul(b_.mul(windows, chunks), block_size), i64(b_, 1),
                               loop_.site);
    threads.node().role = Role::Tasks;
    threads.node().attribute = loop_.attribute;
    // The windows of a chunk are neighbours, so that all but one find its data in the cache.
    const Value block = b_.apply(Op::FloorDiv, {threads.row(), block_size});
    const Value chunk = b_.apply(Op::FloorDiv, {block, windows});
    const BlockPlace place{b_.and_(threads.row(), i64(b_, kGpuBlock - 1)),
                           b_.sub(block, b_.mul(chunk, windows)), chunk, windows};
    for (const auto& method : methods) method->begin(b_, place);
    block_barrier(b_);
    const int at_once = passes::iteration_cost(f_, loop_) < kCheapIteration ? kIterationsAtOnce : 1;
    const Value tile = i64(b_, std::int64_t{at_once} * kGpuBlock);
    count(b_, b_.mul(chunk, tile), iterations_, b_.mul(chunks, tile),
          [&](Value first) { add_tile(methods, b_.add(first, place.thread), at_once); });
    block_barrier(b_);
    for (const auto& method : methods) method->end(b_);
    block_barrier(b_);  // This block may go on to another's work.
    threads.finish();

    for (const auto& method : methods) method->after_launch(b_);
    return {};
  }

  // Threads past the end repeat the last iteration to no effect.
  void add_tile(const std::vector<std::unique_ptr<BlockBins>>& methods, Value first, int at_once) {
    std::vector<std::vector<Grouping::Item>> items(groupings_.size());
    Values offsets;
    for (std::int64_t k = 0; k < at_once; ++k) {
      const Value offset = b_.add(first, i64(b_, k * kGpuBlock));
      const Value is_in_range = b_.less(offset, iterations_);
      offsets.push_back(b_.select(is_in_range, offset, i64(b_, -1)));
      Cloner cloner(f_, f_);
      cloner.set(loop_.parameters[0], b_.apply(Op::Min, {offset, b_.sub(iterations_, i64(b_, 1))}));
      cloner.set(loop_.parameters[1], i64(b_, 0));
      for (const Node& node : loop_.regions[0]) {
        if (node.op != Op::Histogram && node.op != Op::Exit) cloner.copy(b_, node);
      }
      for (std::size_t g = 0; g < groupings_.size(); ++g)
        items[g].push_back(groupings_[g].item(b_, cloner, is_in_range));
    }
    for (std::size_t g = 0; g < groupings_.size(); ++g) methods[g]->add(b_, items[g], offsets);
  }

  Builder& b_;
  Function& f_;
  const Node& loop_;
  const Value iterations_;
  std::vector<Grouping> groupings_;
  const bool are_exact_;
  const std::int64_t bytes_;  // Of shared memory, for each grouping.
};

}  // namespace

Values write_gpu_histograms(Builder& b, const Node& loop) { return GpuHistograms(b, loop).run(); }

}  // namespace gk::array_passes
