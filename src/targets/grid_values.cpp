#include "targets/grid_values.h"

#include <algorithm>

#include "ir/error.h"
#include "targets/common/limits.h"

namespace gk::targets {
namespace {

GridValues entries_of(const llvm::omp::GV& values) {
  return {{"slotSize", values.GV_Slot_Size},
          {"warpSize", values.GV_Warp_Size},
          {"maxTeams", values.GV_Max_Teams},
          {"defaultNumTeams", values.GV_Default_Num_Teams},
          {"simpleBufferSize", values.GV_SimpleBufferSize},
          {"maxWorkGroupSize", values.GV_Max_WG_Size},
          {"defaultWorkGroupSize", values.GV_Default_WG_Size},
          {"warpSlotSize", values.warpSlotSize()},
          {"maxWarpNumber", values.maxWarpNumber()}};
}

}  // namespace

GridValues grid_values(const std::string& target) {
  if (target == "nvptx") return entries_of(llvm::omp::NVPTXGridValues);
  if (target == "amdgpu32") return entries_of(llvm::omp::getAMDGPUGridValues<32>());
  if (target == "amdgpu64") return entries_of(llvm::omp::getAMDGPUGridValues<64>());
  throw ArgumentError(R"(`target` must be "nvptx", "amdgpu32", "amdgpu64" or a device.)");
}

GridValues grid_values(const runtime::Device& device) {
  const runtime::DeviceInfo& info = device.info();
  llvm::omp::GV values = kGridValues;
  values.GV_Warp_Size = info.warp_size;
  values.GV_Max_Teams = info.max_grid[0];
  values.GV_Max_WG_Size = info.max_block_threads;
  values.GV_Default_WG_Size = device.choose_block({1, 1, 1})[0];
  values.GV_Default_Num_Teams =
      info.processors * std::max(1U, info.resident_threads / values.GV_Default_WG_Size);
  return entries_of(values);
}

}  // namespace gk::targets
