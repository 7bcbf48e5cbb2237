// Elementary functions as calls to SLEEF.
#pragma once

#include "cpu/imports.h"
#include "cpu/machine.h"
#include "cpu/real.h"
#include "ir/math.h"

namespace gk::cpu {

// `mask` may be null.
Attempt call_sleef(const Machine& machine, Imports& imports, ir::MathFunction function,
                   llvm::ArrayRef<Real> arguments, llvm::Value* mask);

}  // namespace gk::cpu
