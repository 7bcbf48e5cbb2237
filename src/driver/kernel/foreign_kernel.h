// Kernels that were not compiled from R, in the form that a launch takes.
#pragma once

#include "driver/kernel/kernel.h"

namespace gk {

Kept specialise_foreign(SEXP kernel);

// The value of one of the image's global variables on a device.
SEXP read_foreign_variable(SEXP image, const std::string& symbol, const CForm& form,
                           SEXP device_name);
// Sets the variable on each device that has loaded the image, and returns the bytes written.
SEXP write_foreign_variable(SEXP image, const std::string& symbol, const CForm& form,
                            const Elements& value);

}  // namespace gk
