// Orders a function's basic blocks so that a warp's lanes reconverge where a GPU's would.
//
// The lanes with the lowest pc run first. So each block must follow those that lead to it, a loop
// must be contiguous, and its back edges must leave from its end. Compilers move cold blocks and
// rotate loops, after which lanes would stay apart, and the warp's instructions be overcounted.
#pragma once

#include "control_flow.h"

namespace ptxsim {

// Also drops unreachable code, and makes the back edge of each spin loop a Flow::kSpin.
Code lay_out(const Code& code, BranchTables& tables);

}  // namespace ptxsim
