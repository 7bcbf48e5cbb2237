// A multiprocessor's cache of global memory, as incoherent as PTX allows it to be.
//
// A line is filled once and never refreshed, and a store stays in its line. Only a fence, an
// eviction or the end of the block shows stores to other blocks, and only a fence or an eviction
// shows theirs to this one.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "bits.h"
#include "device.h"

namespace ptxsim {

// The bytes of an aligned access, as a mask of those in its sector.
constexpr uint32_t sector_mask(uint64_t address, uint32_t size) {
  return low_bits(size) << address % kSectorBytes;
}

class L1Cache {
 public:
  struct Line {
    uint8_t* at(uint64_t address) { return bytes + address % kLineBytes; }
    uint32_t& dirty_near(uint64_t address) { return dirty[address % kLineBytes / kSectorBytes]; }

    uint8_t bytes[kLineBytes];
    std::array<uint32_t, kLineBytes / kSectorBytes> dirty;
    uint8_t* home;
  };

  // Leaves the lines unset, since most launches use few of them.
  L1Cache() {}  // NOLINT(modernize-use-equals-default)

  // The line that holds `address`, whose byte in memory is at `home`.
  Line& fetch(uint64_t address, uint8_t* home, bool for_store) {
    const uint32_t index = index_of(address);
    if (tags_[index] != tag_of(address)) fill(index, address, home);
    if (for_store && !is_written_[index]) {
      is_written_[index] = true;
      written_.push_back(index);
    }
    return lines_[index];
  }

  // Has `operate` act on memory itself. A thread's accesses to one place stay in order, so those
  // bytes of a cached line, and no others, are written back before and refreshed after.
  template <class F>
  void bypass(uint64_t address, uint8_t* home, uint32_t size, F operate) {
    const uint32_t index = index_of(address);
    Line* line = tags_[index] == tag_of(address) ? &lines_[index] : nullptr;
    if (line) write_back(*line, address, sector_mask(address, size));
    operate();
    if (line) std::memcpy(line->at(address), home, size);
  }

  void release();
  void acquire();

 private:
  static constexpr uint32_t kLines = 512;

  // Every allocation starts at a multiple of 2^32, so the upper bits must spread them.
  static uint32_t index_of(uint64_t address) {
    return (address / kLineBytes + (address >> 32) * 197) % kLines;
  }
  static uint64_t tag_of(uint64_t address) { return address / kLineBytes; }

  void fill(uint32_t index, uint64_t address, uint8_t* home);
  static void write_back(Line& line, uint64_t address, uint32_t mask);
  static void write_back(Line& line);

  std::array<uint64_t, kLines> tags_ = {};  // 0 if the line is empty.
  std::array<bool, kLines> is_written_ = {};
  std::vector<uint32_t> written_;
  std::array<Line, kLines> lines_;
};

}  // namespace ptxsim
