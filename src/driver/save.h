// Detects code that was saved without its global variables. See R/save.R.
#pragma once

#include "driver/r_bridge.h"

namespace gk {

// Throws ArgumentError if this is the scope of a function that was saved without its globals.
void refuse_partly_saved(SEXP scope);

}  // namespace gk
