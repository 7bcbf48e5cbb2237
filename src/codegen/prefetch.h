// Software prefetching of the array elements that later groups or iterations will use. Checks and
// masks fill the processor's reorder window, so it does not look far enough ahead by itself.
#pragma once

#include "codegen/group.h"

namespace gk::codegen {

// For one load or store, of elements of `size` bytes.
class Prefetcher {
 public:
  Prefetcher(const Group& group, ir::Value pointer, ir::Value offset, int size);

  void after_single(llvm::Value* address) const;
  void after_consecutive(llvm::Value* address) const;
  void after_gather(llvm::Type* element) const;

 private:
  // How an offset seems to move from one iteration of a loop to the next.
  enum class Motion : std::uint8_t { None, Element, Group, Column };

  Motion motion(ir::Value value, int depth = 5) const;
  void fetch(llvm::Value* address, int distance, int bytes) const;

  const Group& group_;
  const ir::Value pointer_;
  const ir::Value offset_;
  const int size_;
  const bool is_wanted_;
};

}  // namespace gk::codegen
