// Our own elementary functions, emitted in line. They use no tables, which would need gathers.
#pragma once

#include <optional>

#include "ir/math.h"
#include "targets/cpu/codegen/machine.h"
#include "targets/cpu/math/real.h"

namespace gk::cpu {

// Emits nothing for a function that we do not have, or on a machine without FMA.
std::optional<Attempt> inline_math(const Machine& machine, ir::MathFunction function,
                                   llvm::ArrayRef<Real> arguments);

}  // namespace gk::cpu
