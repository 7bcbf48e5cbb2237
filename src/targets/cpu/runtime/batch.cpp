#include "targets/cpu/batch.h"

#include "targets/cpu/codegen/jit.h"
#include "targets/cpu/cpu.h"

namespace gk::cpu {

std::vector<std::optional<runtime::MachineCode>> compile_batch(
    const std::vector<const ir::Function*>& kernels) {
  return compile_objects(kernels, usable_threads());
}

bool compiles_in_parallel() { return usable_threads() > 1; }

}  // namespace gk::cpu
