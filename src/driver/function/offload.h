// Chooses between the CPU and the GPU for each task and library call of one run.
#pragma once

#include "driver/function/host_code.h"
#include "driver/function/residency.h"

namespace gk {

// The work of a library call, from the arguments of its host call.
double library_work(ir::Library routine, const runtime::Slot* arguments);

class Offload {
 public:
  struct Choice {
    runtime::Device* device;
    array_passes::Schedule schedule;
  };

  Offload(HostCode& code, RunArrays& arrays) : code_(code), arrays_(arrays) {}

  Choice for_task(std::size_t task, const runtime::Slot* arguments,
                  std::optional<array_passes::Mapping> forced);
  // `arrays` has the result first, and then the operands.
  runtime::Device& for_library(ir::Library routine, ir::Type type, int site,
                               const runtime::Slot* arguments, const std::vector<void*>& arrays);
  // Whether the host code should take the GPU's algorithm for work on these arrays.
  bool prefers_gpu(double work, const std::vector<void*>& arrays) {
    return is_better_on_gpu(work, arrays);
  }

 private:
  bool is_better_on_gpu(double work, const std::vector<void*>& arrays) const;

  HostCode& code_;
  RunArrays& arrays_;
};

}  // namespace gk
