// Builds the R object for the values that host code returns, or passes to a call of R.
#pragma once

#include "driver/function/residency.h"

namespace gk {

// The result is not protected.
SEXP make_result(const front::Program& program, const front::Result& result,
                 const runtime::Slot* values, RunArrays& arrays,
                 const std::vector<SEXP>& arguments);

// The same while the code is running, which keeps its arrays. R evaluates a result of the kind
// Code.
SEXP make_copy(const front::Program& program, const front::Result& result,
               const runtime::Slot* values, RunArrays& arrays, const std::vector<SEXP>& arguments);

// Gives R's variables their new values, and returns the value of the code.
SEXP assign_outputs(const front::Program& program, const front::Result& form, SEXP made,
                    const std::vector<SEXP>& arguments);

}  // namespace gk
