// How much work LLVM puts into a kernel. That depends on the kernel alone, and never on timing or
// on earlier calls, so a kernel always gets the same machine code.
#pragma once

#include <vector>

#include "ir/ir.h"
#include "targets/cpu/machine/machine.h"

namespace llvm {
class Module;
}

namespace gk::cpu {

struct Pipeline {
  const char* passes;  // On LLVM IR, in the syntax of `opt`.
  bool optimises_machine_code = true;
  // Each is a part of a pass's name, so a pass that a later LLVM renames just runs again.
  std::vector<const char*> skipped_machine_passes{};
};

// `blocks` is the number of basic blocks that were emitted for the kernel.
Pipeline choose_pipeline(const ir::Function& kernel, const Machine& machine, std::size_t blocks);

// For a module whose machine code will not be optimised. It replaces what LLVM's fast instruction
// selector would hand to the slow one, at a cost of hundreds of other instructions each time.
void prepare_for_fast_selection(llvm::Module& module);

}  // namespace gk::cpu
