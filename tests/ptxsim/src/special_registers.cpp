#include "special_registers.h"

#include "warp.h"

namespace ptxsim {
namespace {

struct Entry {
  std::string_view name;
  decltype(SpecialRegister::read) read;
  bool is_of_block = false;
};

const Entry kVectors[] = {
    {"%tid",
     [](const Warp& w, int lane, int axis) -> uint64_t { return w.thread_index(lane)[axis]; }},
    {"%ntid", [](const Warp& w, int, int axis) -> uint64_t { return w.launch.block[axis]; }},
    {"%ctaid", [](const Warp& w, int, int axis) -> uint64_t { return w.block.index[axis]; }, true},
    {"%nctaid", [](const Warp& w, int, int axis) -> uint64_t { return w.launch.grid[axis]; }},
};

const Entry kScalars[] = {
    {"%laneid", [](const Warp&, int lane, int) -> uint64_t { return lane; }},
    {"%warpid", [](const Warp& w, int, int) -> uint64_t { return w.index; }},
    {"%nwarpid",
     [](const Warp&, int, int) -> uint64_t { return card().resident_threads / kWarpSize; }},
    {"%smid",
     [](const Warp& w, int, int) -> uint64_t { return w.block.index[0] % card().multiprocessors; },
     true},
    {"%nsmid", [](const Warp&, int, int) -> uint64_t { return card().multiprocessors; }},
    {"%lanemask_eq", [](const Warp&, int lane, int) -> uint64_t { return lane_bit(lane); }},
    {"%lanemask_lt", [](const Warp&, int lane, int) { return low_bits(lane); }},
    {"%lanemask_le", [](const Warp&, int lane, int) { return low_bits(lane + 1); }},
    {"%lanemask_gt", [](const Warp&, int lane, int) { return ~low_bits(lane + 1); }},
    {"%lanemask_ge", [](const Warp&, int lane, int) { return ~low_bits(lane); }},
    {"%dynamic_smem_size",
     [](const Warp& w, int, int) -> uint64_t { return w.launch.dynamic_shared_bytes; }},
    {"%total_smem_size",
     [](const Warp& w, int, int) -> uint64_t {
       return w.block.shared.size() - kReservedSharedBytes;
     }},
};

}  // namespace

std::optional<SpecialRegister> special_register_named(std::string_view name) {
  for (const Entry& entry : kScalars)
    if (entry.name == name) return SpecialRegister{0, entry.read, 0, entry.is_of_block};
  for (const Entry& entry : kVectors)
    for (int axis = 0; axis < 3; ++axis)
      if (std::string(entry.name) + '.' + "xyz"[axis] == name)
        return SpecialRegister{0, entry.read, axis, entry.is_of_block};
  return std::nullopt;
}

}  // namespace ptxsim
