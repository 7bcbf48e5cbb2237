// Our own elementary functions, emitted in line. They use no tables, which would need gathers.
#pragma once

#include <optional>

#include "cpu/machine.h"
#include "cpu/real.h"
#include "ir/math.h"

namespace gk::cpu {

// Emits nothing for a function that we do not have, or on a machine without FMA.
std::optional<Attempt> inline_math(const Machine& machine, ir::MathFunction function,
                                   llvm::ArrayRef<Real> arguments);

}  // namespace gk::cpu
