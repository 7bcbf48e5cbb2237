// What an instrumented kernel tells the checker. Before each event, each thread calls a routine
// with these i64s, of which the fifth is a pointer:
//
//   event, site, block, thread in the block,
//   array, offset, bytes in an element, the bits to be stored, the array's first extents
//
// Those that do not apply are 0, and so is the last extent. It returns an i32, 0 to go on.
#pragma once

#include <cstdint>

namespace gk::ir {

enum class Observation : std::uint8_t {
  Read,
  Write,
  AtomicWrite,   // Does not depend on the element.
  AtomicUpdate,  // Does, but the thread ignores the old value.
  AtomicFetch,
  Barrier,
  WarpBarrier,
  Fence
};

inline constexpr const char* kObserveRoutine = "gk::observe";
inline constexpr int kObservedExtents = 3;

}  // namespace gk::ir
