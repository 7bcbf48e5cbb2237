// How a piece of R code uses variables and functions, judged from its text alone.
#pragma once

#include <set>
#include <vector>

#include "front/r.h"

namespace gk {

struct Usage {
  std::set<SEXP> reads;        // Names that it may read before it sets them, and words in strings.
  std::set<SEXP> sets;         // Variables that it sets on every path to its end.
  std::vector<SEXP> assigned;  // The variable of each assignment, outside its functions.
  std::set<SEXP> updated;      // Variables of which it assigns a part.
  std::set<SEXP> captured;     // Names that its closures and formulas may read at any later time.
  std::vector<SEXP> calls;     // The head of each call, inside its functions too.
  std::vector<SEXP> definitions;    // Its assignments of the form `name <- function(...)`.
  std::set<SEXP> assigned_outside;  // By `<<-`, inside its functions too.
  std::set<SEXP> updated_outside;   // Those of them of which it assigns a part.
  bool jumps = false;               // By `break` or `next`, to a loop around it.
  bool returns = false;
  bool makes_closures = false;  // That may outlive it.
};

// A function that is written as an argument of one of the `appliers` ends with that call. Throws
// CompileError if the code is nested too deeply.
Usage find_usage(SEXP code, const std::set<SEXP>& appliers);

}  // namespace gk
