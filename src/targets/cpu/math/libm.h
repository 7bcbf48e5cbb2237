// The functions of the C maths library that a kernel may call.
#pragma once

#include <string>

#include "ir/ir.h"

namespace gk::cpu {

struct LibmFunction {
  std::string name;
  void* address = nullptr;
};

// The function that a routine stands for, under its own name or libdevice's. Throws CompileError
// if there is none, or if the routine has other types.
LibmFunction find_in_libm(const ir::Routine& routine);

LibmFunction find_in_libm(ir::MathFunction function, ir::Type type);

}  // namespace gk::cpu
