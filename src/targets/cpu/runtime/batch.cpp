#include "targets/cpu/batch.h"

#include "targets/cpu/codegen/jit.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/runtime/loaded_kernel.h"

namespace gk::cpu {

std::vector<std::unique_ptr<runtime::Executable>> compile_batch(
    const std::vector<const ir::Function*>& kernels) {
  const std::vector<std::optional<ObjectCode>> objects = compile_objects(kernels, usable_threads());
  std::vector<std::unique_ptr<runtime::Executable>> loaded(kernels.size());
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    const std::optional<ObjectCode>& object = objects[k];
    if (object) loaded[k] = std::make_unique<LoadedKernel>(*kernels[k], *object);
  }
  return loaded;
}

bool compiles_in_parallel() { return usable_threads() > 1; }

}  // namespace gk::cpu
