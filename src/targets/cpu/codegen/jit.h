// From a kernel to machine code in this process.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/ir.h"
#include "targets/cpu/codegen/context.h"

namespace gk::cpu {

// A compiled kernel that is not loaded yet. Nothing in it depends on the process.
struct ObjectCode {
  std::string file;
  std::size_t workspace_bytes = 0;
  std::vector<std::string> imports;
};

// Compiles in up to this many processes at once. A kernel that cannot be compiled has no result.
std::vector<std::optional<ObjectCode>> compile_objects(
    const std::vector<const ir::Function*>& kernels, int processes);

// A kernel's loaded code, which is freed with the object.
class Code {
 public:
  explicit Code(const ir::Function& kernel);
  Code(const ir::Function& kernel, const ObjectCode& object);
  ~Code();
  const Job& job() const { return job_; }

 private:
  class Library;

  std::unique_ptr<Library> library_;
  Job job_;
};

}  // namespace gk::cpu
