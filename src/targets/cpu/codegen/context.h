// What the scheduler and generated code share. Each thread of a launch has a context of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/device.h"
#include "runtime/report.h"
#include "targets/cpu/codegen/accumulators.h"

namespace gk::cpu {

inline constexpr std::size_t kCacheLine = 64;

struct Context {
  // Blocks are numbered with x varying fastest. The entry advances `block` as it goes, and reads
  // `end_block` anew after each one, so that a poll can hand the rest to other threads.
  std::int64_t block = 0;
  std::int64_t end_block = 0;
  std::array<std::int32_t, 3> grid{};
  // How many more loop iterations run before `poll` is called. The loop over groups counts too.
  std::int32_t countdown = 0;
  // The arrays that other threads may be changing, by contention_bit(). A poll may add to them.
  std::uint32_t contended = 0;
  // Sets the next countdown, or 0 to make the entry return at once.
  void (*poll)(Context*) noexcept = nullptr;
  // Holds the lowest site of each warning. The block of a failure is left in `block`.
  runtime::Report report;
};

// Runs the context's blocks, of which there is at least one, unless one fails or a poll says stop.
using Entry = void (*)(const runtime::Slot* arguments, Context* context, void* workspace);

// A kernel, as the scheduler sees it.
struct Job {
  Entry entry = nullptr;
  std::size_t workspace_bytes = 0;  // For each thread of the host, aligned to a cache line.
  std::size_t parameters = 0;
  std::vector<Accumulator> accumulators{};
};

}  // namespace gk::cpu
