// Elementary functions as calls to SLEEF.
#pragma once

#include "ir/math.h"
#include "targets/cpu/codegen/imports.h"
#include "targets/cpu/codegen/machine.h"
#include "targets/cpu/math/real.h"

namespace gk::cpu {

// `mask` may be null.
Attempt call_sleef(const Machine& machine, Imports& imports, ir::MathFunction function,
                   llvm::ArrayRef<Real> arguments, llvm::Value* mask);

}  // namespace gk::cpu
