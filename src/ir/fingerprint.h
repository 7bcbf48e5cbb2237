// A canonical form of a function, so that equal kernels can be recognised and share machine code.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.h"

namespace gk::ir {

// Removes the source positions that generated code never reports, such as those of loads and loops.
void drop_unreported_sites(Function& function);

// Numbers the sites from 1, and gives the old number of each new one. Site 0, which means none,
// stays. The sites of warnings keep their order, because a launch reports the lowest of each kind.
std::vector<int> renumber_sites(Function& function);

// The function as bytes, which are the same in every process. Two functions have equal bytes only
// if they differ in nothing but names and the numbers of their values and labels.
std::string fingerprint(const Function& function);

}  // namespace gk::ir
