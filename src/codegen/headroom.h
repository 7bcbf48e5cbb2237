// Libraries that end the process when memory runs out are called only if there is some to spare.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace gk::codegen {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;
// Enough to set up one of LLVM's targets, or its linker.
inline constexpr std::size_t kSetUpBytes = 8 * kMebibyte;

// Whether the process's limits, such as `ulimit -v`, let it map this much more.
inline bool has_headroom(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return false;
  munmap(memory, bytes);
  return true;
}

inline void require_headroom(std::size_t bytes) {
  if (!has_headroom(bytes)) throw std::bad_alloc();
}

}  // namespace gk::codegen
