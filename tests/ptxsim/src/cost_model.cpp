// The constants are estimates, which no card has confirmed.
#include "cost_model.h"

#include <algorithm>
#include <cmath>

#include "error.h"

namespace ptxsim {
namespace {

constexpr double kMicrosecond = 1e-6;

// Of the peak that the card's clock and bus give.
constexpr double kMemoryEfficiency = 0.9;
// The driver copies pageable memory through a buffer of its own, on one core.
constexpr double kPageableBytesPerSecond = 10e9;
constexpr double kPinnedBytesPerSecond = 2e9;  // The rate of locking pages.

// For each multiprocessor and cycle.
constexpr double kL2Bytes = 24;
constexpr double kIssuedInstructions = 4;
constexpr double kSpecialLanes = 16;

// Atomics on one address take turns.
constexpr double kAtomicCycles = 2;
constexpr double kPollCycles = 260;

double seconds_in_memory(double bytes) {
  return bytes / (kMemoryEfficiency * card().memory_bytes_per_second());
}

Demand launch_demand(const Step& step) {
  const Card& c = card();
  const Counts& counts = step.counts;
  // What falls to the busiest of `servers` that deal the blocks among them, in seconds if each unit
  // takes a cycle.
  const auto busiest = [&](uint64_t Usage::* field, double servers) {
    const double mean = static_cast<double>(counts.total.*field) / step.blocks;
    const double share = mean * std::ceil(step.blocks / servers);
    return std::max<double>(share, counts.largest.*field) / c.hertz();
  };
  const auto per_multiprocessor = [&](auto field) { return busiest(field, c.multiprocessors); };

  Demand demand;
  auto& seconds = demand.seconds;
  seconds[kMemory] = seconds_in_memory(counts.memory_bytes);
  seconds[kL2] = counts.l2_bytes / (kL2Bytes * c.hertz()) /
                 std::min<double>(c.multiprocessors, 2.0 * step.blocks);
  seconds[kL1] = per_multiprocessor(&Usage::wavefronts);
  seconds[kIssue] = per_multiprocessor(&Usage::instructions) / kIssuedInstructions;
  seconds[kDouble] = per_multiprocessor(&Usage::doubles) * kWarpSize / c.double_lanes;
  seconds[kSpecial] = per_multiprocessor(&Usage::specials) * kWarpSize / kSpecialLanes;
  seconds[kAtomics] = counts.hottest_address * kAtomicCycles / c.hertz();
  seconds[kLatency] = busiest(&Usage::cycles, step.resident_blocks);
  seconds[kLink] = counts.link_bytes / c.link_bytes_per_second;
  return demand;
}

}  // namespace

Limit Demand::limit() const {
  return static_cast<Limit>(std::max_element(seconds.begin(), seconds.end()) - seconds.begin());
}

Demand demand_of(const Step& step) {
  if (step.action == Action::kLaunch) return launch_demand(step);
  Demand demand;
  if (step.action == Action::kUpload || step.action == Action::kDownload) {
    const double link = card().link_bytes_per_second;
    demand.seconds[kLink] =
        step.bytes / (step.is_pageable ? std::min(link, kPageableBytesPerSecond) : link);
  }
  if (step.action == Action::kCopy) demand.seconds[kMemory] = seconds_in_memory(2.0 * step.bytes);
  if (step.action == Action::kFill) demand.seconds[kMemory] = seconds_in_memory(step.bytes);
  return demand;
}

double host_seconds(const Step& step) {
  if (step.is_in_graph) return 0;
  if (step.action == Action::kPin) return 100 * kMicrosecond + step.bytes / kPinnedBytesPerSecond;
  if (step.action == Action::kInstantiate) return (50 + 4.0 * step.nodes) * kMicrosecond;
  if (step.action == Action::kUpdate) return 1.5 * kMicrosecond;
  const bool maps_memory = step.action == Action::kAllocate || step.action == Action::kFree;
  return (maps_memory ? 50 : 3) * kMicrosecond;
}

double device_seconds(const Step& step) {
  return (step.is_in_graph ? 1 : 2) * kMicrosecond + demand_of(step).longest();
}

double poll_seconds() { return kPollCycles / card().hertz(); }

void check_watchdog(double seconds) {
  const double limit = card().watchdog_seconds;
  if (limit > 0 && seconds > limit)
    throw Error{kLaunchTimeout,
                "the watchdog ended it after " + std::to_string(limit) + " modelled seconds"};
}

}  // namespace ptxsim
