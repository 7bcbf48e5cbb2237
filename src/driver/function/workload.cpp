#include "driver/function/workload.h"

#include <algorithm>

namespace gk {
namespace {

// A radix sort's passes on a GPU, or the levels of a vectorised quicksort.
Workload sort_workload(double keys, double key_bytes, bool moves_positions, bool on_gpu) {
  constexpr double kPassWork = 25;
  Workload sort;
  sort.work = keys * key_bytes * kPassWork * (moves_positions ? 2 : 1);
  if (!on_gpu) return sort;
  sort.bytes = keys * key_bytes * 2 * (key_bytes + (moves_positions ? 4 : 0));
  sort.launches = key_bytes + 2;
  sort.kernels = 2;
  return sort;
}

Workload select_workload(double keys, double key_bytes, bool on_gpu) {
  constexpr double kKeyWork = 30;
  Workload select;
  select.work = keys * kKeyWork;
  select.bytes = 2 * keys * key_bytes;
  if (!on_gpu) return select;
  select.launches = key_bytes / 2 + 2;
  return select;
}

Workload product_workload(double rows, double terms, double columns, ir::Type type, bool on_gpu) {
  constexpr double kCpuTermWork = 4;
  constexpr double kKernelsToLoadLibrary = 6;
  Workload product;
  product.work = rows * terms * columns * (on_gpu ? 1 : kCpuTermWork);
  product.double_work = type == ir::Type::Double ? product.work : 0;
  product.bytes = (rows * terms + terms * columns + rows * columns) * size_in_bytes(type);
  product.kernels = kKernelsToLoadLibrary;
  return product;
}

// The roofline model: the time of the arithmetic, or of the memory traffic if that is longer.
double roofline(const Workload& workload, const runtime::Speeds& speeds, double processors) {
  const double arithmetic = std::max(workload.work / speeds.processor_work,
                                     workload.double_work / speeds.processor_double_work) /
                            processors;
  if (workload.bytes <= processors * speeds.processor_cache_bytes) return arithmetic;
  const double bandwidth = std::min(speeds.memory_bytes, processors * speeds.processor_bytes);
  return std::max(arithmetic, workload.bytes / bandwidth);
}

}  // namespace

Workload task_workload(const array_passes::Task& task, const array_passes::Schedule& schedule,
                       double bytes) {
  using array_passes::Mapping;
  const double stages = task.stages;
  Workload workload;
  workload.work = stages * schedule.work;
  workload.double_work = stages * schedule.double_work;
  // An access is a unit of work, so a short task touches only part of a long array.
  workload.bytes = stages * std::min(bytes, schedule.work * sizeof(double));
  workload.launches = workload.kernels = stages;
  if (schedule.shape.mapping != Mapping::Host) {
    workload.span = stages * schedule.span;
    workload.chunks = static_cast<double>(schedule.chunks);
    workload.uses_lanes = schedule.shape.mapping != Mapping::Serial;
  } else if (!task.inner_spaces.empty()) {
    workload.launches = static_cast<double>(schedule.chunks * schedule.chunk_size);
  }
  return workload;
}

Workload library_workload(ir::Library routine, ir::Type type, const runtime::Slot* arguments,
                          runtime::DeviceKind kind) {
  const bool on_gpu = kind == runtime::DeviceKind::Gpu;
  const auto number = [&](std::size_t k) { return static_cast<double>(arguments[k]); };
  const auto key_bytes = static_cast<double>(size_in_bytes(type));
  if (routine == ir::Library::Product)
    return product_workload(number(5), number(6), number(7), type, on_gpu);
  if (routine == ir::Library::Select) return select_workload(number(2), key_bytes, on_gpu);
  return sort_workload(number(0), key_bytes, routine == ir::Library::Order, on_gpu);
}

std::vector<runtime::Slot> library_operands(ir::Library routine, const runtime::Slot* arguments) {
  if (routine == ir::Library::Select) return {arguments[1], arguments[3]};
  if (routine == ir::Library::Product) return {arguments[1], arguments[2]};
  return {arguments[1]};
}

// A CPU has an algorithm of its own where it cannot use its lanes, and a GPU's takes a few passes.
Workload method_workload(double work, double bytes, runtime::DeviceKind kind) {
  constexpr double kGpuPasses = 3;
  Workload method;
  method.launches = method.kernels = kind == runtime::DeviceKind::Gpu ? kGpuPasses : 1;
  method.work = method.launches * work;
  method.bytes = method.launches * bytes;
  method.uses_lanes = false;
  return method;
}

double time_on_cpu(const Workload& workload, const runtime::Speeds& speeds, int threads) {
  const double busy = std::clamp<double>(workload.chunks, 1, threads);
  const double time =
      std::max(roofline(workload, speeds, busy),
               workload.uses_lanes ? 0 : workload.work / (busy * speeds.thread_work));
  return busy == 1 ? time : time + workload.launches * speeds.launch_time;
}

// The span bounds the time of work that has too few threads.
double time_on_gpu(const Workload& workload, const runtime::DeviceInfo& gpu) {
  const runtime::Speeds& speeds = gpu.speeds;
  return std::max(roofline(workload, speeds, gpu.processors), workload.span / speeds.thread_work) +
         workload.launches * speeds.launch_time;
}

}  // namespace gk
