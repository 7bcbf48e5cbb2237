// From a kernel to machine code in this process.
#pragma once

#include <memory>

#include "cpu/context.h"
#include "ir/ir.h"

namespace gk::cpu {

// A kernel's code, freed with the object.
class Code {
 public:
  explicit Code(const ir::Function& kernel);
  ~Code();
  Entry entry() const { return entry_; }

 private:
  class Library;

  std::unique_ptr<Library> library_;
  Entry entry_ = nullptr;
};

}  // namespace gk::cpu
