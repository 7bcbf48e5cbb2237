#include "targets/cpu/batch.h"

#include "targets/cpu/codegen/jit.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/runtime/scheduler.h"

namespace gk::cpu {
namespace {

class LoadedKernel final : public runtime::Executable {
 public:
  LoadedKernel(const ir::Function& kernel, const ObjectCode& object) : code_(kernel, object) {}

  runtime::Report launch(const runtime::Dim3& grid, const runtime::Slot* arguments,
                         runtime::Interrupter& interrupter) override {
    return run_blocks(code_.job(), grid, arguments, interrupter, block_time_);
  }

 private:
  Code code_;
  Duration block_time_{0};
};

}  // namespace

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
