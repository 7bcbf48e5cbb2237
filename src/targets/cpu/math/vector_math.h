// The elementary functions, at any number of lanes.
#pragma once

#include "codegen/target.h"
#include "ir/math.h"
#include "targets/cpu/codegen/imports.h"
#include "targets/cpu/codegen/machine.h"

namespace gk::cpu {

class Real;

// Serves one LLVM function.
class VectorMath {
 public:
  VectorMath(const Machine& machine, Imports& imports) : machine_(machine), imports_(imports) {}

  // As codegen::Target::math().
  llvm::Value* emit(codegen::Builder& builder, ir::MathFunction function,
                    llvm::ArrayRef<llvm::Value*> arguments, llvm::Value* mask);

 private:
  template <class T>
  llvm::Value* call_libm(ir::MathFunction function, llvm::ArrayRef<Real> arguments, Real result,
                         llvm::Value* lane_bits);
  llvm::Value* scratch(codegen::Builder& builder);

  const Machine& machine_;
  Imports& imports_;
  llvm::AllocaInst* scratch_ = nullptr;
};

}  // namespace gk::cpu
