// A kernel's machine code, as the host device launches it.
#pragma once

#include "targets/cpu/codegen/jit.h"
#include "targets/cpu/runtime/scheduler.h"

namespace gk::cpu {

class LoadedKernel final : public runtime::Executable {
 public:
  LoadedKernel(const ir::Function& kernel, const runtime::MachineCode& code)
      : code_(kernel, code) {}

  runtime::Report launch(const runtime::Dim3& grid, const runtime::Slot* arguments,
                         runtime::Interrupter& interrupter) override {
    return run_blocks(code_.job(), grid, arguments, interrupter, block_time_);
  }

 private:
  Code code_;
  Duration block_time_{0};
};

}  // namespace gk::cpu
