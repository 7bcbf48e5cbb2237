// From what host code delivers to an R object.
#pragma once

#include "driver/function/residency.h"

namespace gk {

// It is not protected.
SEXP make_result(const front::Program& program, const front::Result& result,
                 const runtime::Slot* values, RunArrays& arrays,
                 const std::vector<SEXP>& arguments);

}  // namespace gk
