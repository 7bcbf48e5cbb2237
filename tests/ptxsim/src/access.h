// What an instruction on memory holds: its address in rows[0] and `offset`, and the rest in `mode`.
#pragma once

#include "syntax.h"
#include "warp.h"

namespace ptxsim {

// How an access reaches global memory.
enum class Route : uint8_t {
  kCached,    // A weak access, through the block's L1 cache.
  kReadOnly,  // ld.global.nc, which nothing keeps coherent with any store.
  kCoherent,  // A volatile, relaxed or atomic access, past the cache.
};

struct Access {
  Space space;
  Route route;
  uint8_t bytes;
  uint8_t update;  // Of an atomic.
};

inline Access access_of(const Instruction& in) { return bit_cast<Access>(in.mode); }

inline uint64_t address_of(const Instruction& in, Warp& warp, int lane) {
  return warp.row(in.rows[0])[lane] + in.offset;
}

constexpr uint64_t window_of(Space space) {
  return space == Space::kShared  ? kSharedWindow
         : space == Space::kLocal ? kLocalWindow
         : space == Space::kParam ? kParamWindow
                                  : 0;
}

inline Space space_at(uint64_t generic) {
  for (Space space : {Space::kShared, Space::kLocal, Space::kParam})
    if (in_window(generic, window_of(space))) return space;
  return Space::kGlobal;
}

// Calls `visit(space, lanes)` for each state space that the lanes address, which is nearly always
// one.
template <class F>
inline void for_each_space(const Instruction& in, Warp& warp, Lanes lanes, F visit) {
  while (lanes) {
    Space space = access_of(in).space;
    Lanes alike = lanes;
    if (space == Space::kGeneric) {
      const uint64_t first = address_of(in, warp, first_lane(lanes));
      space = space_at(first);
      alike &= lanes_where([&](int lane) { return in_window(address_of(in, warp, lane), first); });
    }
    visit(space, alike);
    lanes &= ~alike;
  }
}

}  // namespace ptxsim
