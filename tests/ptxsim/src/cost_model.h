// How long a card would take, from counts alone: the time that its busiest resource needs.
#pragma once

#include "step.h"

namespace ptxsim {

enum Limit { kMemory, kL2, kL1, kIssue, kDouble, kSpecial, kAtomics, kLatency, kLink, kLimitCount };
constexpr const char* kLimitNames[kLimitCount] = {"memory",  "l2",      "l1",      "issue", "fp64",
                                                  "special", "atomics", "latency", "link"};

// The seconds that each resource needs.
struct Demand {
  std::array<double, kLimitCount> seconds = {};

  Limit limit() const;
  double longest() const { return seconds[limit()]; }
};

Demand demand_of(const Step& step);

// The time for which the call keeps the host's thread, apart from any waiting.
double host_seconds(const Step& step);
// The time for which the step keeps its stream.
double device_seconds(const Step& step);

// A trip to L2 and back, which is the least that one turn of a spin loop takes.
double poll_seconds();

// Throws if the card's watchdog would end a kernel that ran for this long.
void check_watchdog(double seconds);

}  // namespace ptxsim
