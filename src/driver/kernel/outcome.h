// The errors, warnings and output of a launch that has ended.
#pragma once

#include "driver/kernel/output.h"
#include "driver/specialise.h"

namespace gk {

// Kept for a launch on a stream until it is reported.
struct Outcome {
  Kept kept;
  runtime::LaunchShape shape;
  runtime::Report report;
  Printed printed;

  bool has_failed() const { return report.failed_site != 0; }
  bool is_silent() const {
    return !has_failed() && printed.count == 0 &&
           report.warned_sites == runtime::Report().warned_sites;
  }
};

// Raises the report's error, or else its warnings. `later_failures` is the number of a stream's
// later launches that failed too.
void raise(const front::Program& program, const runtime::Report& report,
           const runtime::LaunchShape& shape, int later_failures = 0);

// The same for whole functions and worklist programs, whose threads mean nothing to the user.
void raise_without_thread(const front::Program& program, const runtime::Report& report);

// Combines the reports of two launches, keeping the first failure and the first warning of each
// kind.
void merge(runtime::Report& earlier, const runtime::Report& later);

}  // namespace gk
