// Makes the specialisations of kernels and device routines.
#pragma once

#include "driver/kernel/kernel.h"

namespace gk {

// A Specialiser, which makes a KernelSpecialisation.
Kept lower_kernel(const LoweringRequest& request);

// The specialisation for the declared types, or else that of the latest launch, if there was one.
std::optional<Kept> general_program(SEXP function);

// Lowers a function for its declared types, so that its errors are raised at once.
void check_declared_types(SEXP function);

}  // namespace gk
