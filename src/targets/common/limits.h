// The sizes of warps and blocks, for the compiler and the runtime alike.
#pragma once

// Constants alone: it includes nothing, so it may meet R's headers.
#include <llvm/Frontend/OpenMP/OMPGridValues.h>

#include "ir/ir.h"

namespace gk::runtime {

// The CPU follows these too, so that a launch that runs on it also runs on a GPU.
inline constexpr llvm::omp::GV kGridValues = llvm::omp::NVPTXGridValues;

inline constexpr int kWarpSize = kGridValues.GV_Warp_Size;
static_assert(kWarpSize == ir::kWarpSize, "the IR's warp operations are defined for this size");
inline constexpr int kMaxBlockThreads = kGridValues.GV_Max_WG_Size;

}  // namespace gk::runtime
