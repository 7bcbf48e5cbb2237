// From a kernel to machine code in this process.
#pragma once

#include <memory>

#include "ir/ir.h"
#include "targets/cpu/runtime/context.h"

namespace gk::cpu {

// A kernel's code, freed with the object.
class Code {
 public:
  explicit Code(const ir::Function& kernel);
  ~Code();
  const Job& job() const { return job_; }

 private:
  class Library;

  std::unique_ptr<Library> library_;
  Job job_;
};

}  // namespace gk::cpu
