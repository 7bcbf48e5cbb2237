#include "meter.h"

#include <algorithm>
#include <utility>

#include "access.h"

namespace ptxsim {
namespace {

// In cycles.
constexpr uint32_t kL1Latency = 30, kL2Latency = 260, kMemoryLatency = 600, kLinkLatency = 2500;

constexpr uint32_t kBanks = 32, kBankBytes = 4;
// A block's share of L1.
constexpr uint32_t kCachedSectors = 1024;

// The distinct units of memory that the lanes address, in increasing order.
class Units {
 public:
  Units(const Instruction& in, Warp& warp, Lanes lanes, uint32_t shift) {
    for_each_lane(lanes, [&](int lane) { *end_++ = address_of(in, warp, lane) >> shift; });
    if (!std::is_sorted(units_, end_)) std::sort(units_, end_);
    end_ = std::unique(units_, end_);
  }
  Units(const Units&) = delete;

  const uint64_t* begin() const { return units_; }
  const uint64_t* end() const { return end_; }
  uint32_t size() const { return end_ - units_; }

 private:
  uint64_t units_[kWarpSize] = {};
  uint64_t* end_ = units_;
};

}  // namespace

uint32_t Meter::request_sector(uint64_t sector, Direction direction) {
  const uint64_t address = sector * kSectorBytes;
  Footprint& footprint = footprints_[address >> 32];
  const uint32_t index = static_cast<uint32_t>(address) / kSectorBytes;
  if (index >= footprint.directions.size()) footprint.directions.resize(2 * size_t{index} + 1);
  const uint8_t before = footprint.directions[index];
  footprint.directions[index] |= direction;
  footprint.sectors += !before;
  const bool is_first = direction == kRead ? !before : !(before & kWritten);
  ++(is_first ? footprint.transfers : footprint.repeats);
  counts_.l2_bytes += kSectorBytes;
  return is_first ? kMemoryLatency : kL2Latency;
}

uint32_t Meter::request_pinned(uint32_t bytes) {
  counts_.link_bytes += bytes;
  return kLinkLatency;
}

void Meter::update_atomically(uint64_t address) {
  counts_.hottest_address = std::max(counts_.hottest_address, ++updates_[address]);
}

void Meter::add_block(const Usage& usage) {
  for (const auto field : kUsageFields) {
    counts_.total.*field += usage.*field;
    counts_.largest.*field = std::max(counts_.largest.*field, usage.*field);
  }
}

// The simulator runs few blocks at a time, so its order of accesses says nothing about L2. Instead,
// a repeated request hits as often as it would if its allocation were addressed at random.
Counts Meter::counts() const {
  Counts counts = counts_;
  for (const auto& [allocation, footprint] : footprints_) {
    const double fits = static_cast<double>(card().l2_bytes) / (footprint.sectors * kSectorBytes);
    const uint64_t misses = footprint.repeats * std::max(0.0, 1 - fits);
    counts.memory_bytes += (footprint.transfers + misses) * kSectorBytes;
  }
  return counts;
}

BlockMeter::BlockMeter(Meter& meter, size_t warps, Row rows)
    : meter_(meter),
      clocks_(warps, {0, 0, std::vector<uint64_t>(rows)}),
      cached_sectors_(kCachedSectors) {}

// A warp issues in order, but ptxas sorts the instructions between two branches so as to wait as
// little as it can. So each may start once its operands are ready, and a branch waits for all to
// have started.
void BlockMeter::issue(const Instruction& in, Warp& warp, Lanes lanes) {
  const Cost cost = cost_of(in.kind);
  usage_.instructions += cost.instructions;
  usage_.doubles += cost.doubles;
  usage_.specials += cost.specials;
  const uint32_t latency = in.kind >= Kind::kLoad ? access(in, warp, lanes) : cost.latency;

  Clock& clock = clocks_[warp.index];
  uint64_t start = clock.last_branch;
  in.for_each_input([&](Row row) { start = std::max(start, clock.ready[row]); });
  // A move is only a new name, so it does not wait for the value.
  if (in.kind != Kind::kFree || in.flow != Flow::kNext)
    clock.now = std::max(clock.now, start) + cost.instructions;
  if (in.kind == Kind::kBranch || in.kind == Kind::kFence) clock.now += latency;
  if (in.flow != Flow::kNext || in.kind == Kind::kFence) clock.last_branch = clock.now;
  if (lanes) in.for_each_result([&](Row row) { clock.ready[row] = start + latency; });
  clock.ready[kSinkRow] = 0;
}

uint32_t BlockMeter::access(const Instruction& in, Warp& warp, Lanes lanes) {
  uint32_t latency = kL1Latency;
  for_each_space(in, warp, lanes, [&](Space space, Lanes alike) {
    if (space == Space::kGlobal) {
      latency = std::max(latency, access_global(in, warp, alike));
    } else if (space == Space::kShared) {
      latency = std::max(latency, access_shared(in, warp, alike));
    } else if (space == Space::kLocal) {
      // The threads' frames are interleaved by words, so each offset is a line of its own.
      const uint32_t words = round_up(access_of(in).bytes, kBankBytes) / kBankBytes;
      usage_.wavefronts += words * Units(in, warp, alike, 2).size();
    }
  });
  return latency;
}

// A bank serves one word a cycle, to any number of lanes unless they update it.
uint32_t BlockMeter::access_shared(const Instruction& in, Warp& warp, Lanes lanes) {
  uint8_t demand[kBanks] = {};
  if (in.kind == Kind::kAtomic) {
    for_each_lane(lanes,
                  [&](int lane) { ++demand[address_of(in, warp, lane) / kBankBytes % kBanks]; });
  } else {
    for (const uint64_t word : Units(in, warp, lanes, 2)) ++demand[word % kBanks];
  }
  const uint32_t wavefronts = *std::max_element(demand, demand + kBanks);
  usage_.wavefronts += wavefronts;
  return kL1Latency + 2 * (wavefronts - 1);
}

uint32_t BlockMeter::access_global(const Instruction& in, Warp& warp, Lanes lanes) {
  const Units sectors(in, warp, lanes, __builtin_ctz(kSectorBytes));
  meter_.add_sectors(sectors.size());
  const bool uses_l1 = in.kind == Kind::kLoad && access_of(in).route != Route::kCoherent;
  uint32_t latency = 0;
  uint64_t last_line = 0;
  for (const uint64_t sector : sectors) {
    const uint64_t address = sector * kSectorBytes, line = address / kLineBytes;
    usage_.wavefronts += std::exchange(last_line, line) != line;
    uint64_t& cached = cached_sectors_[(sector * 0x9E3779B97F4A7C15 >> 32) % kCachedSectors];
    if (uses_l1 && std::exchange(cached, sector) == sector) continue;
    if (!Memory::is_on_device(address)) {
      latency = std::max(latency, meter_.request_pinned(kSectorBytes));
      continue;
    }
    if (in.kind != Kind::kStore)
      latency = std::max(latency, meter_.request_sector(sector, Meter::kRead));
    if (in.kind != Kind::kLoad) meter_.request_sector(sector, Meter::kWritten);
  }
  if (in.kind == Kind::kAtomic) {
    // ptxas combines the updates of a warp whose lanes all name one address.
    const bool is_uniform = Units(in, warp, lanes, 0).size() == 1;
    for_each_lane(is_uniform ? lanes & -lanes : lanes,
                  [&](int lane) { meter_.update_atomically(address_of(in, warp, lane)); });
  }
  return latency;
}

void BlockMeter::pass_barrier(const Block& block, uint32_t number) {
  uint64_t latest = 0;
  for (const Warp& warp : block.warps)
    if (warp.arrived[number]) latest = std::max(latest, clocks_[warp.index].now);
  latest += cost_of(Kind::kCollective).latency;
  for (const Warp& warp : block.warps) {
    Clock& clock = clocks_[warp.index];
    if (warp.arrived[number] & warp.at_barrier) clock.now = clock.last_branch = latest;
  }
}

Usage BlockMeter::usage() const {
  Usage usage = usage_;
  for (const Clock& clock : clocks_) usage.cycles = std::max(usage.cycles, clock.now);
  return usage;
}

void BlockMeter::finish() {
  meter_.add_block(usage());
  usage_ = {};
  for (Clock& clock : clocks_) {
    clock.now = clock.last_branch = 0;
    std::fill(clock.ready.begin(), clock.ready.end(), 0);
  }
  std::fill(cached_sectors_.begin(), cached_sectors_.end(), 0);
}

}  // namespace ptxsim
