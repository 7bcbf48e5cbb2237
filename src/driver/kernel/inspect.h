// The code of kernels and modules as users ask to see it, and the resources that a kernel takes.
#pragma once

#include <deque>

#include "driver/specialise.h"
#include "runtime/toolchain.h"

namespace gk {

// A module's functions after the passes for a GPU, with nothing assumed of any launch.
class ModuleCode {
 public:
  ModuleCode(const std::string& id, const std::string& layout, const Rcpp::List& functions);

  const runtime::ModuleSource& source() const { return source_; }

 private:
  std::deque<ir::Function> code_;
  runtime::ModuleSource source_;
};

// A kernel's code for the CPU. `stage` is "ir", "asm", or anything else for LLVM IR.
std::string kernel_code(SEXP kernel, const std::string& stage);

struct KernelInfo {
  ir::Dim3 block;
  std::optional<runtime::Resources> resources;
  std::optional<int> lanes;  // On the CPU. Foreign code has none.
};

// Without a `block`, it is chosen as for a launch.
KernelInfo describe_kernel(SEXP kernel, std::optional<ir::Dim3> block, runtime::Device& device);

}  // namespace gk
