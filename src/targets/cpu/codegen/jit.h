// From a kernel to machine code in this process.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/ir.h"
#include "runtime/device.h"
#include "targets/cpu/codegen/context.h"

namespace gk::cpu {

runtime::MachineCode compile_object(const ir::Function& kernel);

// Compiles in up to this many processes at once. A kernel that cannot be compiled has no result.
std::vector<std::optional<runtime::MachineCode>> compile_objects(
    const std::vector<const ir::Function*>& kernels, int processes);

// A kernel's loaded code, which is freed with the object.
class Code {
 public:
  Code(const ir::Function& kernel, const runtime::MachineCode& code);
  ~Code();
  const Job& job() const { return job_; }

 private:
  class Library;

  std::unique_ptr<Library> library_;
  Job job_;
};

}  // namespace gk::cpu
