#include "l1_cache.h"

namespace ptxsim {

void L1Cache::fill(uint32_t index, uint64_t address, uint8_t* home) {
  Line& line = lines_[index];
  if (is_written_[index]) write_back(line);
  tags_[index] = tag_of(address);
  line.home = home - address % kLineBytes;
  line.dirty = {};
  std::memcpy(line.bytes, line.home, kLineBytes);
}

// Of the sector that holds `address`, the dirty bytes among `mask`.
void L1Cache::write_back(Line& line, uint64_t address, uint32_t mask) {
  const uint32_t start = address % kLineBytes / kSectorBytes * kSectorBytes;
  mask &= line.dirty_near(address);
  line.dirty_near(address) &= ~mask;
  if (mask == ~0u) {
    std::memcpy(line.home + start, line.bytes + start, kSectorBytes);
    return;
  }
  for (; mask; mask &= mask - 1) {
    const uint32_t byte = start + __builtin_ctz(mask);
    line.home[byte] = line.bytes[byte];
  }
}

void L1Cache::write_back(Line& line) {
  for (uint32_t start = 0; start < kLineBytes; start += kSectorBytes) write_back(line, start, ~0u);
}

void L1Cache::release() {
  for (const uint32_t index : written_) {
    write_back(lines_[index]);
    is_written_[index] = false;
  }
  written_.clear();
}

void L1Cache::acquire() {
  release();
  tags_ = {};
}

}  // namespace ptxsim
