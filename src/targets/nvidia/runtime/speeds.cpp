#include "targets/nvidia/runtime/speeds.h"

namespace gk::nvidia {

runtime::Speeds speeds_of(const Hardware& hardware) {
  // The shares of the peak rates that ordinary kernels reach.
  constexpr double kArithmeticShare = 0.6;
  constexpr double kMemoryShare = 0.85;
  // With no other thread to hide it, each operation waits for the one before.
  constexpr double kLatencyCycles = 10;
  constexpr double kProcessorBytesPerCycle = 32;

  const double cycles = hardware.clock_khz / 1e6;
  const double single_lanes = hardware.capability <= 80 ? 64 : 128;
  const double transfers = 2 * hardware.memory_clock_khz / 1e6;  // On both edges of the clock.
  runtime::Speeds speeds;
  speeds.processor_work = kArithmeticShare * single_lanes * cycles;
  speeds.processor_double_work = speeds.processor_work / hardware.single_to_double_ratio;
  speeds.thread_work = cycles / kLatencyCycles;
  speeds.memory_bytes = kMemoryShare * transfers * hardware.memory_bus_bits / 8;
  speeds.processor_bytes = kProcessorBytesPerCycle * cycles;
  speeds.launch_time = 1e4;
  speeds.bus_bytes = 10;
  speeds.copy_time = 1e4;
  speeds.start_time = 3e8;
  speeds.compile_time = 5e7;
  return speeds;
}

}  // namespace gk::nvidia
