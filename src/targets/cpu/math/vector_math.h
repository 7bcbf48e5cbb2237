// The elementary functions, at any number of lanes.
#pragma once

#include "codegen/target.h"
#include "ir/math.h"

#include "targets/cpu/machine/machine.h"

namespace gk::cpu {

class Real;

// The routine of this name that asks the C library for some lanes' results, or null.
void* find_patch_routine(const std::string& name);

// Serves one LLVM function.
class VectorMath {
 public:
  explicit VectorMath(const Machine& machine) : machine_(machine) {}

  // As codegen::Target::math().
  llvm::Value* emit(codegen::Builder& builder, ir::MathFunction function,
                    llvm::ArrayRef<llvm::Value*> arguments, llvm::Value* mask);

  // The same for scalars, by a call of the module's one copy of the formula.
  llvm::Value* emit_call(codegen::Builder& builder, ir::MathFunction function,
                         llvm::ArrayRef<llvm::Value*> arguments);

 private:
  template <class T>
  llvm::Value* call_libm(ir::MathFunction function, llvm::ArrayRef<Real> arguments, Real result,
                         llvm::Value* lane_bits);
  llvm::Value* scratch(codegen::Builder& builder);

  const Machine& machine_;

  llvm::AllocaInst* scratch_ = nullptr;
};

}  // namespace gk::cpu
