#include "targets/cpu/sort/sort.h"
#include "driver/choose_device.h"
#include "driver/device_memory.h"
#include "driver/interrupter.h"
#include "driver/library/gpu_sort.h"
#include "driver/library/library.h"
#include "driver/profile.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/runtime/chunks.h"

namespace gk {
namespace {

using runtime::Slot;

template <class T>
T* pointer_to(Slot address) {
  return reinterpret_cast<T*>(address);
}

// Calls `work(context, T())`, where T is the C++ type.
template <class Work>
void on_host(ir::Type type, const Work& work) {
  apply_thread_limit();
  RInterrupter interrupter;
  const cpu::SortContext context{
      interrupter, [](std::size_t bytes) { return allocate_on(cpu::device(), bytes); }};
  try {
    if (type == ir::Type::Double) return work(context, double{});
    if (type == ir::Type::Float) return work(context, float{});
    ensure(type == ir::Type::Int32, "only integers, floats and doubles are sorted");
    work(context, std::int32_t{});
  } catch (const cpu::Stopped&) {
    interrupter.resume();
  }
}

}  // namespace

void sort_values(runtime::Device& device, ir::Type type, Slot values, std::int64_t n, Slot sorted) {
  if (n == 0) return;
  const Step step("launch", "sort", &device);
  if (device.info().kind == runtime::DeviceKind::Gpu)
    return sort_on_gpu({device, type, values, n}, sorted);
  on_host(type, [&](const cpu::SortContext& context, auto zero) {
    using T = decltype(zero);
    cpu::sort(context, pointer_to<T>(values), n, pointer_to<T>(sorted));
  });
}

void order_values(runtime::Device& device, ir::Type type, Slot values, std::int64_t n,
                  std::int64_t bound, Slot offsets) {
  if (n == 0) return;
  ensure(n <= INT32_MAX, "the offsets of an order fit in 32 bits");
  const Step step("launch", "order", &device);
  if (device.info().kind == runtime::DeviceKind::Gpu)
    return order_on_gpu({device, type, values, n}, bound, offsets);
  on_host(type, [&](const cpu::SortContext& context, auto zero) {
    cpu::order(context, pointer_to<decltype(zero)>(values), n, pointer_to<std::int32_t>(offsets));
  });
}

void select_values(runtime::Device& device, ir::Type type, Slot values, std::int64_t n, Slot ranks,
                   std::int64_t count, Slot chosen) {
  if (count == 0) return;
  ensure(n > 0, "a rank lies within the values");
  const Step step("launch", "select", &device);
  if (device.info().kind == runtime::DeviceKind::Gpu)
    return select_on_gpu({device, type, values, n}, ranks, count, chosen);
  on_host(type, [&](const cpu::SortContext& context, auto zero) {
    using T = decltype(zero);
    cpu::select(context, pointer_to<T>(values), n, pointer_to<std::int64_t>(ranks), count,
                pointer_to<T>(chosen));
  });
}

}  // namespace gk
