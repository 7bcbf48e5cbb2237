// The sizes of warps and blocks that the targets share, from LLVM's table for NVPTX.
#pragma once

#include <llvm/Frontend/OpenMP/OMPGridValues.h>

#include "ir/ir.h"

namespace gk::targets {

// The CPU follows these too, so that a launch that runs on it also runs on a GPU.
inline constexpr llvm::omp::GV kGridValues = llvm::omp::NVPTXGridValues;

inline constexpr int kWarpSize = kGridValues.GV_Warp_Size;
static_assert(kWarpSize == ir::kWarpSize, "the IR's warp operations are defined for this size");
inline constexpr int kMaxBlockThreads = kGridValues.GV_Max_WG_Size;

}  // namespace gk::targets
