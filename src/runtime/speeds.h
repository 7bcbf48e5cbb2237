// How fast a device is, for choosing where work runs. Each target derives its table from what the
// hardware reports and never from a timing, so that the choice is repeatable.
//
// Times are in nanoseconds, and rates are per nanosecond. Work is as in analysis/cost.h.
#pragma once

namespace gk::runtime {

struct Speeds {
  double processor_work = 1;         // Of a core or a multiprocessor, with all its lanes busy.
  double processor_double_work = 1;  // The same, for arithmetic on doubles.
  double thread_work = 1;            // Of one thread that runs alone.
  double memory_bytes = 1;           // The bandwidth of the device's memory,
  double processor_bytes = 1;        // and the most that one processor can draw.
  double processor_cache_bytes = 0;  // Data that fit in this put no load on the memory.
  double launch_time = 0;            // Of an empty parallel kernel, and of the wait for it.

  // These are 0 for the host.
  double bus_bytes = 0;     // Between the device and the host's pageable memory.
  double copy_time = 0;     // Of an empty copy.
  double start_time = 0;    // Of starting the driver and opening the device, once in a process.
  double compile_time = 0;  // Of a kernel, beyond what it takes for the host.
};

}  // namespace gk::runtime
