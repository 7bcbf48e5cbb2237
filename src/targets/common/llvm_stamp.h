// Which LLVM this process has, for the keys of machine code.
#pragma once

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>

#include "runtime/disk_cache.h"

namespace gk::targets {

// The library may have been updated since the package was built.
inline const std::string& llvm_stamp() {
  static const std::string stamp =
      LLVM_VERSION_STRING +
      runtime::disk::library_stamp(reinterpret_cast<const void*>(&LLVMContextCreate));
  return stamp;
}

}  // namespace gk::targets
