// Our own elementary functions, emitted in line. A table in memory would need gathers, so the only
// tables are those of `exp` and `log` on AVX-512, which fit in registers.
#pragma once

#include <optional>

#include "ir/math.h"
#include "targets/cpu/machine/machine.h"
#include "targets/cpu/math/real.h"

namespace gk::cpu {

// Emits nothing for a function that we do not have, or on a machine without FMA.
std::optional<Attempt> inline_math(const Machine& machine, ir::MathFunction function,
                                   llvm::ArrayRef<Real> arguments);

}  // namespace gk::cpu
