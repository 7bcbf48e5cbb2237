#include "driver/library/gpu_sort.h"

#include <algorithm>
#include <array>
#include <utility>

#include "driver/device_memory.h"
#include "driver/library/prelude_kernel.h"
#include "runtime/rounding.h"
#include "runtime/work_queue.h"

namespace gk {
namespace {

using runtime::Slot;

// Counting takes one launch, where the passes take up to ten.
constexpr std::int64_t kMostToCount = 1024;

// These are as the kernels have them.
constexpr std::int64_t kTileSize = 4096;
constexpr std::int64_t kDigits = 256;
constexpr std::int64_t kMaxPasses = 8;
constexpr std::int64_t kSelectThreads = 512;
constexpr std::int64_t kSelectBits = 13;
constexpr std::int64_t kMaxRanks = 256;

const KernelArgument kNoArray(0, 0);

std::int64_t tiles_of(const GpuKeys& keys) { return runtime::divide_up(keys.n, kTileSize); }

// The number of bits that hold the integers below `bound`.
std::int64_t bits_below(std::int64_t bound) {
  std::int64_t bits = 0;
  while ((bound - 1) >> bits != 0) ++bits;
  return bits;
}

// Arrays that last as long as this object.
class Temporaries {
 public:
  explicit Temporaries(runtime::Device& device) : device_(device) {}

  KernelArgument make(ir::Type type, std::int64_t length) {
    leases_.push_back(allocate_on(device_, length * ir::size_in_bytes(type)));
    return {leases_.back()->address(), length};
  }

  // Arrays of these numbers of 64-bit words, which one step clears.
  template <class... Lengths>
  std::array<KernelArgument, sizeof...(Lengths)> make_zeros(Lengths... lengths) {
    const KernelArgument all = make(ir::Type::Int64, (std::int64_t{lengths} + ...));
    device_.work_queue()->fill(all.slot, 0, sizeof(std::int64_t), all.length);
    Slot next = all.slot;
    return {KernelArgument(std::exchange(next, next + sizeof(std::int64_t) * lengths), lengths)...};
  }

 private:
  runtime::Device& device_;
  std::vector<Lease> leases_;
};

void sort_by_counting(const GpuKeys& keys, KernelArgument sorted, KernelArgument offsets,
                      KernelArgument ranks = kNoArray, KernelArgument chosen = kNoArray) {
  launch_library_kernel(keys.device, "sort_by_counting", keys.type, cover_with_warps(keys.n),
                        {{keys.values, keys.n}, sorted, offsets, ranks, chosen});
}

// Sorts by the lowest `passes` bytes. Of `result` and `offsets`, one is empty.
void radix_sort(const GpuKeys& keys, std::int64_t passes, KernelArgument result,
                KernelArgument offsets) {
  constexpr std::int64_t kBlocksPerProcessor = 4;
  runtime::Device& device = keys.device;
  const bool orders = offsets.length != 0;
  const std::int64_t tiles = tiles_of(keys);
  const KernelArgument values(keys.values, keys.n);
  Temporaries temporaries(device);
  // An array that only passes before the last `unused` ones write to.
  const auto buffer = [&](ir::Type type, std::int64_t unused) {
    return passes > unused ? temporaries.make(type, keys.n) : values;
  };
  const KernelArgument sorted = orders ? buffer(keys.type, 2) : result;
  const KernelArgument spare = buffer(keys.type, 1);
  const KernelArgument spare_offsets = orders ? buffer(ir::Type::Int32, 1) : kNoArray;
  const KernelArgument statuses = temporaries.make(ir::Type::Int64, tiles * kDigits);
  const auto [totals, varies, tickets] =
      temporaries.make_zeros(kMaxPasses * kDigits, kMaxPasses, kMaxPasses);

  const std::int64_t blocks = std::min(tiles, kBlocksPerProcessor * device.info().processors);
  launch_library_kernel(device, "radix_histograms", keys.type, {{blocks, 1, 1}, {kDigits, 1, 1}},
                        {values, passes, totals, varies, statuses});
  for (std::int64_t pass = 1; pass <= passes; ++pass) {
    launch_library_kernel(
        device, orders ? "radix_pass" : "radix_sort_pass", keys.type,
        {{tiles, 1, 1}, {kDigits, 1, 1}},
        {values, pass, totals, varies, tickets, statuses, sorted, spare, offsets, spare_offsets});
  }
}

void radix_select(const GpuKeys& keys, KernelArgument ranks, KernelArgument chosen) {
  constexpr std::int64_t kBlocksPerProcessor = 2;
  // Blocks copy their candidates once a sixth of all the values are left, and have room to spare.
  constexpr std::int64_t kRoomInTile = kTileSize / 4;
  runtime::Device& device = keys.device;
  const std::int64_t tiles = tiles_of(keys);
  const std::int64_t blocks = std::min(tiles, kBlocksPerProcessor * device.info().processors);
  const std::int64_t rank_bits = bits_below(ranks.length);
  Temporaries temporaries(device);
  const KernelArgument spare =
      temporaries.make(keys.type, runtime::round_up(tiles, blocks) * kRoomInTile);
  constexpr std::int64_t kBins = std::int64_t{1} << kSelectBits;
  const KernelArgument witnesses = temporaries.make(ir::Type::Int64, kBins);
  const auto [bins, prefixes, targets, tickets, kept] = temporaries.make_zeros(
      kBins / 2, std::int64_t{1} << rank_bits, 2 * ranks.length + 1, 1, blocks);

  // In the first pass, all the ranks have one prefix.
  std::int64_t width = kSelectBits;
  for (std::int64_t unknown = std::int64_t{8} * ir::size_in_bytes(keys.type); unknown > 0;) {
    launch_library_kernel(device, "radix_select_pass", keys.type,
                          {{blocks, 1, 1}, {kSelectThreads, 1, 1}},
                          {{keys.values, keys.n},
                           ranks,
                           unknown,
                           width,
                           {bins.slot, kBins},
                           prefixes,
                           targets,
                           tickets,
                           spare,
                           kept,
                           chosen,
                           witnesses});
    unknown -= width;
    width = std::min(unknown, kSelectBits - rank_bits);
  }
}

}  // namespace

void sort_on_gpu(const GpuKeys& keys, Slot sorted) {
  if (keys.n <= kMostToCount) return sort_by_counting(keys, {sorted, keys.n}, kNoArray);
  radix_sort(keys, ir::size_in_bytes(keys.type), {sorted, keys.n}, kNoArray);
}

void order_on_gpu(const GpuKeys& keys, std::int64_t bound, Slot offsets) {
  if (keys.n <= kMostToCount) return sort_by_counting(keys, kNoArray, {offsets, keys.n});
  const std::int64_t size = ir::size_in_bytes(keys.type);
  const std::int64_t passes =
      bound > 0 ? std::clamp<std::int64_t>((bits_below(bound) + 7) / 8, 1, size) : size;
  radix_sort(keys, passes, kNoArray, {offsets, keys.n});
}

void select_on_gpu(const GpuKeys& keys, Slot ranks, std::int64_t count, Slot chosen) {
  if (keys.n <= kMostToCount)
    return sort_by_counting(keys, kNoArray, kNoArray, {ranks, count}, {chosen, count});
  // The bins have 32 bits.
  if (count <= kMaxRanks && keys.n <= INT32_MAX)
    return radix_select(keys, {ranks, count}, {chosen, count});
  Temporaries temporaries(keys.device);
  const KernelArgument sorted = temporaries.make(keys.type, keys.n);
  sort_on_gpu(keys, sorted.slot);
  launch_library_kernel(keys.device, "gather_ranks", keys.type, cover(keys.device, count),
                        {sorted, {ranks, count}, {chosen, count}});
}

}  // namespace gk
