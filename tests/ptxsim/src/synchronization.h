// What the rest of the interpreter needs from barriers.
#pragma once

#include "warp.h"

namespace ptxsim {

// Ends threads, and releases any that were waiting only for them.
void exit_threads(const Instruction& in, Warp& warp, Lanes lanes);

}  // namespace ptxsim
