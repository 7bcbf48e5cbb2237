// Runs a worklist program to its end. The program pauses when its time slice is over or a list must
// grow, so it may take several launches.
#pragma once

#include "driver/worklist/buffers.h"
#include "passes/worklist/lower.h"

namespace gk {

struct WorklistCall {
  SEXP kernel;
  SEXP arguments;
  // A list of the symbols that the program assigns in `caller`. Its first element stands for the
  // program's value, and is NULL.
  SEXP variables;
  SEXP caller;
  passes::worklist::Switches switches;
  bool may_decline;  // Whether R will run the loop itself if it cannot be compiled.
};

struct WorklistResult {
  Rcpp::RObject value;
  bool used_worklist;
};

// Returns nothing if the call may be declined and the program cannot be compiled.
std::optional<WorklistResult> run_worklist_program(const WorklistCall& call, Worklist& list);

}  // namespace gk
