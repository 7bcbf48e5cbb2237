// Constant lifting: constants become parameters, so that kernels which differ only in those
// are equal and share machine code.
//
//   kernel(%x)                 kernel(%x, %c)
//     %y = mul %x, 2.5    =>     %y = mul %x, %c
#pragma once

#include <vector>

#include "ir/ir.h"

namespace gk::array_passes {

// Adds the parameters at the end, and gives their arguments. It follows all other passes, and
// leaves each constant that LLVM could exploit, so the code gives the same bits at the same speed.
std::vector<std::uint64_t> lift_constants(ir::Function& kernel);

}  // namespace gk::array_passes
