// Builds the R object for the values that host code returns, or passes to a call of R.
#pragma once

#include "driver/function/residency.h"

namespace gk {

// The result is not protected.
SEXP make_result(const front::Program& program, const front::Result& result,
                 const runtime::Slot* values, RunArrays& arrays,
                 const std::vector<SEXP>& arguments);

// Has R evaluate a result of the kind Code, on copies of the values. Its value is not protected.
SEXP evaluate_code(const front::Program& program, const front::Result& code,
                   const runtime::Slot* values, RunArrays& arrays,
                   const std::vector<SEXP>& arguments);

}  // namespace gk
