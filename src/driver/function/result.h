// Builds the R object for the values that host code returns.
#pragma once

#include "driver/function/residency.h"

namespace gk {

// The result is not protected.
SEXP make_result(const front::Program& program, const front::Result& result,
                 const runtime::Slot* values, RunArrays& arrays,
                 const std::vector<SEXP>& arguments);

}  // namespace gk
