// What a task or a library call asks of a device, and the time that this is estimated to take.
#pragma once

#include <limits>

#include "passes/array/task.h"
#include "runtime/device.h"

namespace gk {

// Work is as in analysis/cost.h.
struct Workload {
  double work = 0;
  double double_work = 0;  // The part of it that is arithmetic on doubles.
  double span = 0;         // The work of the thread that has most.
  double chunks = std::numeric_limits<double>::infinity();  // No more cores can share it.
  bool uses_lanes = true;
  double bytes = 0;  // That it reads and writes.
  double launches = 1;
  double kernels = 1;  // That are compiled for it.
};

// `bytes` is the size of the task's arrays.
Workload task_workload(const array_passes::Task& task, const array_passes::Schedule& schedule,
                       double bytes);

// From the arguments of the host call.
Workload library_workload(ir::Library routine, ir::Type type, const runtime::Slot* arguments,
                          runtime::DeviceKind kind);

// The arrays that the call reads.
std::vector<runtime::Slot> library_operands(ir::Library routine, const runtime::Slot* arguments);

// For the algorithm that host code has for this kind of device, where the CPU's has this much work.
Workload method_workload(double work, double bytes, runtime::DeviceKind kind);

// In nanoseconds.
double time_on_cpu(const Workload& workload, const runtime::Speeds& speeds, int threads);
double time_on_gpu(const Workload& workload, const runtime::DeviceInfo& gpu);

}  // namespace gk
