// Matrix products through cuBLAS, which is opened on first use.
#pragma once

#include "runtime/product.h"

namespace gk::nvidia {

// Returns once the product is there, or false at once if cuBLAS is absent, does not start on this
// GPU or does not take such extents.
bool multiply_with_cublas(runtime::Device& gpu, const runtime::Product& product);

}  // namespace gk::nvidia
