// Kernels that were not compiled from R, in the form that a launch takes.
#pragma once

#include "driver/specialise.h"

namespace gk {

Kept specialise_cuda(SEXP kernel);

[[noreturn]] void refuse_unknown_parameters(SEXP definition);

}  // namespace gk
