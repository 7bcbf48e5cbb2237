// The rule of ld.global.nc: no launch may write a byte that it also reads that way, in any order.
#pragma once

#include <cstdlib>
#include <memory>
#include <unordered_map>

#include "memory.h"

namespace ptxsim {

class ReadOnlyRule {
 public:
  // A bit for each byte.
  struct Sector {
    uint32_t read;
    uint32_t written;

    // Records an access, and says whether the rule still holds.
    bool admits(bool is_write, uint32_t bytes) {
      (is_write ? written : read) |= bytes;
      return !(read & written);
    }
  };

  // calloc() leaves untouched the pages of a large allocation that the launch does not use.
  Sector* sectors_of(const Memory::Span& span) {
    auto& sectors = allocations_[span.start];
    if (!sectors)
      sectors.reset(
          static_cast<Sector*>(std::calloc(span.size / kSectorBytes + 1, sizeof(Sector))));
    if (!sectors) throw std::bad_alloc();
    return sectors.get();
  }

 private:
  struct Free {
    void operator()(Sector* sectors) const { std::free(sectors); }
  };
  std::unordered_map<uint64_t, std::unique_ptr<Sector, Free>> allocations_;
};

}  // namespace ptxsim
