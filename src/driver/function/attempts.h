// Runs a whole function, and runs it again if a speculation fails.
#pragma once

#include "driver/function/host_code.h"
#include "driver/function/speculation.h"

namespace gk {

// `arguments` is a list, with R_MissingArg for each that is left out.
SEXP run_function(SEXP compiled, SEXP arguments);

// Of a function that has no code yet: whether these arguments refute one of its assumptions, which
// is then abandoned.
bool refutes_assumption(Speculation& speculation, const WholeFunction& function,
                        const std::vector<runtime::Slot>& slots);

}  // namespace gk
