// The limits that all simulated cards share.
#pragma once

#include <array>
#include <cstdint>

#include "card.h"

namespace ptxsim {

using Dim3 = std::array<uint32_t, 3>;

constexpr uint64_t volume(const Dim3& extents) {
  return uint64_t{extents[0]} * extents[1] * extents[2];
}

constexpr int kDeviceCount = 2;
constexpr int kDriverVersion = 13000;
constexpr double kNewestPtxVersion = 9.0;

constexpr int kWarpSize = 32;
constexpr uint32_t kBarriers = 16;
constexpr uint32_t kSectorBytes = 32;
constexpr uint32_t kLineBytes = 128;
constexpr Dim3 kMaxBlock = {1024, 1024, 64};
constexpr Dim3 kMaxGrid = {2147483647, 65535, 65535};
constexpr uint32_t kMaxThreadsPerBlock = 1024;
constexpr uint32_t kRegistersPerMultiprocessor = 65536;
constexpr uint32_t kDefaultSharedBytes = 49152;
constexpr uint32_t kReservedSharedBytes = 1024;  // At the start of each block's shared memory.
constexpr uint32_t kConstantBytes = 65536;
constexpr uint32_t kMaxParameterBytes = 32764;
constexpr uint32_t kOldParameterBytes = 4352;  // Before PTX 8.1.
constexpr uint32_t kMaxLocalBytes = 512 << 10;
constexpr uint32_t kDefaultStackBytes = 1024;

struct Shape {
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes;
  bool is_cooperative = false;
};

}  // namespace ptxsim
