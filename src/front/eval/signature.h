// All that can bear on how a closure is lowered: its code, and the types and constants of the
// variables that it can reach. Two closures with one signature have one summary.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

std::string signature_of(Lowering& cx, const Callable& closure);

}  // namespace gk::front
