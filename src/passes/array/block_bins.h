// What one block of a GPU does with the iterations of a histogram. It has these steps, with a
// barrier between each and the next: `begin`, any number of `add`, and `end`.
#pragma once

#include <memory>

#include "passes/array/grouping.h"

namespace gk::array_passes {

// Where a thread is. The bins are cut into windows and the iterations into chunks, and each block
// takes one of each.
struct BlockPlace {
  Value thread;  // Within the block.
  Value window;
  Value chunk;
  Value windows;  // Their number.
};

class BlockBins {
 public:
  virtual ~BlockBins() = default;

  virtual void begin(Builder& b, const BlockPlace& place) = 0;
  // All the block's threads come here together. `offsets` has each item's iteration, or -1.
  virtual void add(Builder& b, const std::vector<Grouping::Item>& items, const Values& offsets) = 0;
  virtual void end(Builder& b) = 0;

  // The host's code, before the launch and after it.
  virtual void before_launch(Builder& b, Value chunks) = 0;
  virtual void after_launch(Builder& b) = 0;
};

// Each of these has `bytes` of shared memory, and leaves its results in the grouping's totals.

// For an exact grouping with any number of bins.
std::unique_ptr<BlockBins> atomic_bins(const Function& function, const Grouping& grouping,
                                       std::int64_t bytes, int site);
// For any grouping, if the states of a window fit.
std::unique_ptr<BlockBins> ordered_bins(const Function& function, const Grouping& grouping,
                                        std::int64_t bytes, int site);
// For any grouping with fewer than 2^31 - 1 bins and iterations. There must be one window.
std::unique_ptr<BlockBins> sorted_bins(const Grouping& grouping, Value iterations, int site);

void block_barrier(Builder& b);

// Writes the host code and the kernels for a loop of histograms, and gives the loop's results.
Values write_gpu_histograms(Builder& b, const Node& loop);

}  // namespace gk::array_passes
