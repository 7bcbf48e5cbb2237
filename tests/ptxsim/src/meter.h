// Counts what a launch does, for the cost model. It watches the interpreter and changes nothing.
#pragma once

#include <unordered_map>
#include <vector>

#include "program.h"
#include "step.h"

namespace ptxsim {

struct Block;

// What the blocks of a launch share.
class Meter {
 public:
  enum Direction : uint8_t { kRead = 1, kWritten = 2 };

  // Each returns the latency of a request that has missed L1.
  uint32_t request_sector(uint64_t sector, Direction direction);
  uint32_t request_pinned(uint32_t bytes);

  void update_atomically(uint64_t address);
  void add_block(const Usage& usage);
  void add_sectors(uint32_t count) { counts_.sectors += count; }

  Counts counts() const;

 private:
  struct Footprint {
    std::vector<uint8_t> directions;  // By sector.
    uint64_t sectors = 0;
    uint64_t transfers = 0;  // The first read of a sector, and its first write.
    uint64_t repeats = 0;
  };

  Counts counts_;
  std::unordered_map<uint64_t, Footprint> footprints_;  // By allocation.
  std::unordered_map<uint64_t, uint64_t> updates_;      // By address.
};

// One block at a time, with a clock for each warp as if it had the multiprocessor to itself.
class BlockMeter {
 public:
  BlockMeter(Meter& meter, size_t warps, Row rows);

  // Call before the instruction runs, while its operands are intact.
  void issue(const Instruction& in, Warp& warp, Lanes lanes);
  // Call before the warps that wait at barrier `number` are released.
  void pass_barrier(const Block& block, uint32_t number);
  // Adds the block to the launch's counts, and makes ready for another.
  void finish();

  // So far.
  Usage usage() const;

 private:
  struct Clock {
    uint64_t now = 0;
    uint64_t last_branch = 0;
    std::vector<uint64_t> ready;  // By row.
  };

  // Each returns the latency.
  uint32_t access(const Instruction& in, Warp& warp, Lanes lanes);
  uint32_t access_shared(const Instruction& in, Warp& warp, Lanes lanes);
  uint32_t access_global(const Instruction& in, Warp& warp, Lanes lanes);

  Meter& meter_;
  Usage usage_;
  std::vector<Clock> clocks_;
  std::vector<uint64_t> cached_sectors_;
};

}  // namespace ptxsim
