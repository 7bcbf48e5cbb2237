// The GPU architectures that code can be made for.
#pragma once

#include <string>

namespace gk::nvidia {

struct Arch {
  int number;       // 90 for sm_90.
  int ptx_version;  // The lowest that knows it, so that the oldest drivers do: 78 for PTX 7.8.
  int llvm_number;  // The newest one, up to this, that every supported LLVM knows.

  std::string name() const { return "sm_" + std::to_string(number); }
};

// Throws ArgumentError unless `name` is one of them, such as "sm_90".
const Arch& find_arch(const std::string& name);

// The newest one whose PTX runs on a GPU of this number; null if the GPU is too old.
const Arch* newest_arch_for(int number);

const Arch& oldest_arch();

}  // namespace gk::nvidia
