#include "driver/function/reserved_memory.h"

#include <sys/mman.h>

#include <new>

#include "targets/cpu/cpu.h"

namespace gk {

ReservedMemory::ReservedMemory(std::size_t bytes)
    : address_(static_cast<char*>(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0))),
      bytes_(bytes) {
  if (address_ == MAP_FAILED) throw std::bad_alloc();
}

ReservedMemory::~ReservedMemory() { munmap(address_, bytes_); }

void ReservedMemory::commit() {
  if (is_committed_) return;
  if (mprotect(address_, bytes_, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  cpu::ask_for_huge_pages(address_, bytes_);
  is_committed_ = true;
}

}  // namespace gk
