// What users do with a gpuArray: make it, copy it, and read and write its elements.
#pragma once

#include "driver/convert.h"
#include "driver/device_array.h"

namespace gk {

// Throws ArgumentError if converting the elements to `type` would change one.
NewArray upload_array(Elements elements, ir::RType type, runtime::Device& device);

NewArray copy_array(SEXP gpu_array, runtime::Device& device);

// Gives new, uninitialised memory to a gpuArray that no user has seen. The caller then sets its
// length.
void reallocate_array(SEXP gpu_array, std::int64_t length);

// In these two, `positions` are doubles that count from 1, or NULL for all the elements.
SEXP read_elements(SEXP gpu_array, SEXP positions, bool keeps_int64);
void write_elements(SEXP gpu_array, SEXP positions, const Elements& given);

}  // namespace gk
