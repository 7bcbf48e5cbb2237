// Runs a whole function or a region, and runs it again if a speculation fails.
#pragma once

#include "driver/function/frame_arguments.h"
#include "driver/function/host_code.h"
#include "driver/function/offload.h"
#include "driver/function/output_counts.h"
#include "driver/function/speculation.h"

namespace gk {

inline constexpr const char* kShortData = "The data are too short to gain by compiling.";

// How a call ended, unless that was by an error. It must be read before R code runs.
struct CallOutcome {
  std::shared_ptr<Specialisation> specialisation;
  SEXP value = nullptr;  // Null if R is to run the code, which has then changed nothing.
  const front::Result* form = nullptr;
  std::shared_ptr<HostCode> code{};
  runtime::Device* gpu = nullptr;
  Verdicts verdicts{};
  runtime::Report failure{};              // If it took a run to find that R must.
  const char* reason_declined = nullptr;  // If there is code, but R is to run it all the same.
};

// `skipped_outputs` counts the calls of `cat()` and its kin that were made by code which R is now
// running again. With `is_dry_run`, code that should run to its end is only planned, and gives
// NULL.
CallOutcome run_function(SEXP compiled, FrameArguments& arguments, OutputCounts& skipped_outputs,
                         bool is_dry_run = false);

}  // namespace gk
