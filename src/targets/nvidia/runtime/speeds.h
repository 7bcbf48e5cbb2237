// The table of speeds for an NVIDIA GPU.
#pragma once

#include "runtime/speeds.h"

namespace gk::nvidia {

// What the driver reports. The defaults are an H100's, and stand in for any that it leaves out.
struct Hardware {
  int capability = 90;
  int processors = 132;
  int clock_khz = 1980000;
  int memory_clock_khz = 2619000;
  int memory_bus_bits = 5120;
  int single_to_double_ratio = 2;
};

runtime::Speeds speeds_of(const Hardware& hardware);

}  // namespace gk::nvidia
