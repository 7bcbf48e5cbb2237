// A range of the host's addresses that has no memory behind it until that is asked for. The system
// does not count it, so it may be larger than the host's memory.
#pragma once

#include <cstddef>

namespace gk {

class ReservedMemory {
 public:
  explicit ReservedMemory(std::size_t bytes);
  ReservedMemory(const ReservedMemory&) = delete;
  ReservedMemory& operator=(const ReservedMemory&) = delete;
  ~ReservedMemory();

  char* address() const { return address_; }
  // Makes it usable, or throws std::bad_alloc.
  void commit();

 private:
  char* address_;
  std::size_t bytes_;
  bool is_committed_ = false;
};

}  // namespace gk
