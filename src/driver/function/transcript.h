// The output and the warnings of one call of a whole function, in R's order.
//
// Output is shown as the code reaches it, when all the checks before it have been made. The
// warnings of builtins wait for the next output or the end, since fusion may give them early or out
// of order. A call may run the function more than once, and a later run skips what has been shown.
#pragma once

#include <cstdint>
#include <vector>

#include "driver/function/output_counts.h"
#include "driver/function/residency.h"
#include "runtime/report.h"

namespace gk {

class Transcript {
 public:
  // R has seen these calls already, from an earlier run of the same code. They are counted off.
  explicit Transcript(OutputCounts& to_skip) : to_skip_(to_skip) {}

  // The calls of R that the runs have come to, shown or skipped.
  const OutputCounts& shown() const { return shown_; }

  // Begins a run. The program and the arguments must outlive it.
  void start(const front::Program& program, const std::vector<SEXP>& arguments);
  const front::Program& program() const { return *program_; }

  // Within one iteration of the user's loops a site warns once, however many elements it has.
  void warn(int site);
  void next_iteration() { warned_.clear(); }

  // These run R code, and so may throw R's jump to a handler.

  void call_r(int site, const runtime::Slot* values, RunArrays& arrays);
  // The warnings that wait.
  void show();
  // Those that R would have come to, and then the error.
  void raise(const runtime::Report& failure, RunArrays& arrays);

 private:
  // How far a run has come. Runs agree on their calls of R, but a loop that is parallel in one run
  // and serial in another gives different numbers of warnings.
  struct Position {
    std::int64_t calls = 0;
    std::int64_t warnings = 0;  // Since the last of those.
  };

  // Where the warnings of the current iteration begin.
  std::vector<int>::iterator latest_warnings();
  // Whether to show the event that the run has just come to.
  bool is_new();
  void evaluate(const front::Site& site, const runtime::Slot* values, RunArrays& arrays) const;

  const front::Program* program_ = nullptr;
  const std::vector<SEXP>* arguments_ = nullptr;
  std::vector<int> pending_;  // The sites of the warnings that wait.
  std::vector<int> warned_;  // The sites that have warned in this iteration, since the last output.
  Position position_;
  Position furthest_;  // Of all runs.
  OutputCounts shown_;
  OutputCounts& to_skip_;
};

}  // namespace gk
