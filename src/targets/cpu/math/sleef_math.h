// Elementary functions as calls to SLEEF.
#pragma once

#include "ir/math.h"

#include "targets/cpu/machine/machine.h"
#include "targets/cpu/math/real.h"

namespace gk::cpu {

// `mask` may be null.
Attempt call_sleef(const Machine& machine, ir::MathFunction function,
                   llvm::ArrayRef<Real> arguments, llvm::Value* mask);

// Null if SLEEF lacks it.
void* find_sleef_symbol(const std::string& name);

}  // namespace gk::cpu
