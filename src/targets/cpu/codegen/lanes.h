// How many threads run as one vector.
#pragma once

#include "ir/ir.h"
#include "targets/cpu/machine/machine.h"

namespace gk::cpu {

int widest_group(const Machine& machine);

// A power of two, at most widest_group(). The kernel has its block size.
int choose_lanes(const ir::Function& kernel, const Machine& machine);

// Whether compile time must come before speed: that of LLVM's scheduler and register allocator
// grows with the square of the machine code.
bool is_huge(const ir::Function& kernel);

}  // namespace gk::cpu
