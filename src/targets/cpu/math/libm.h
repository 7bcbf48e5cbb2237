// The functions of the C maths library that a kernel may call.
#pragma once

#include <string>

#include "ir/ir.h"

namespace gk::cpu {

// The name of the function that a routine stands for, under its own name or libdevice's. Throws
// CompileError if there is none, or if the routine has other types.
std::string name_in_libm(const ir::Routine& routine);

std::string name_in_libm(ir::MathFunction function, ir::Type type);

// Null unless it is one of the functions that a kernel may call.
void* find_libm_symbol(const std::string& name);

}  // namespace gk::cpu
