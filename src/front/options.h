// A definition, as R/kernel-compile.R makes it, in C++'s terms.
#pragma once

#include <map>
#include <set>

#include "front/program.h"

namespace gk::front {

struct Options {
  explicit Options(SEXP definition);

  bool is_kernel;
  bool use_float;
  bool check_bounds;
  bool fast_math;
  bool c_abi;
  bool draws_from_r;  // `random = "R"`.
  std::set<std::string> zero_based;
  std::map<std::string, RType> local_types;
  std::map<std::string, SEXP> handlers;  // Each an R function, or the name of a built-in one.
  SEXP externals;                        // Signatures by name.
  SEXP routines;                         // The module's other functions, by name.
};

}  // namespace gk::front
