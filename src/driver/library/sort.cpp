#include "targets/cpu/sort/sort.h"
#include "driver/choose_device.h"
#include "driver/device_memory.h"
#include "driver/interrupter.h"
#include "driver/library/library.h"
#include "driver/library/prelude_kernel.h"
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

// Of `sorted` and `offsets`, one is 0.
void sort_on_gpu(runtime::Device& device, ir::Type type, Slot values, std::int64_t n, Slot sorted,
                 Slot offsets) {
  const auto array = [n](Slot address) { return KernelArgument(address, address != 0 ? n : 0); };
  // Counting takes one launch, where the passes take a dozen or two.
  constexpr std::int64_t kFew = 1024;
  if (n <= kFew) {
    return launch_library_kernel(device, "sort_by_counting", type, cover(device, n),
                                 {array(values), array(sorted), array(offsets)});
  }

  constexpr std::int64_t kDigits = 256;
  const std::int64_t size = ir::size_in_bytes(type);
  // Long tiles keep the table of counts small, and short ones spread few values over the device.
  const std::int64_t iterations = std::clamp<std::int64_t>(n >> 17, 4, 16);
  const std::int64_t tiles = (n - 1) / (kDigits * iterations) + 1;
  const runtime::LaunchShape by_tile{{tiles, 1, 1}, {kDigits, 1, 1}};
  const runtime::LaunchShape by_digit{{kDigits, 1, 1}, {tiles <= 128 ? 32 : 256, 1, 1}};
  std::vector<Lease> temporaries;
  const auto temporary = [&](std::int64_t bytes) {
    return temporaries.emplace_back(allocate_on(device, bytes))->address();
  };
  const KernelArgument counts(temporary(kDigits * tiles * 8), kDigits * tiles);
  const KernelArgument totals(temporary(kDigits * 8), kDigits);
  // The passes write to these in turn, and their number is even.
  const Slot words[] = {sorted != 0 ? sorted : temporary(n * size), temporary(n * size)};
  const Slot places[] = {offsets, offsets != 0 ? temporary(n * 4) : 0};

  const std::int64_t is_real = ir::is_real(type);
  Slot from_words = values;
  Slot from_places = 0;
  for (std::int64_t byte = 1; byte <= size; ++byte) {
    const Slot to_words = byte < size ? words[byte % 2] : sorted;
    const KernelArgument bytes(from_words, n * size);
    launch_library_kernel(device, "radix_count", type, by_tile,
                          {array(from_words), bytes, byte, size, is_real, iterations, counts});
    launch_library_kernel(device, "radix_scan", ir::Type::Int32, by_digit, {tiles, counts, totals});
    launch_library_kernel(device, "radix_scatter", type, by_tile,
                          {array(from_words), bytes, byte, size, is_real, iterations, counts,
                           totals, array(from_places), array(to_words), array(places[byte % 2])});
    from_words = to_words;
    from_places = places[byte % 2];
  }
}

}  // namespace

void sort_values(runtime::Device& device, ir::Type type, Slot values, std::int64_t n, Slot sorted) {
  if (n == 0) return;
  const Step step("launch", "sort", &device);
  if (device.info().kind == runtime::DeviceKind::Gpu)
    return sort_on_gpu(device, type, values, n, sorted, 0);
  on_host(type, [&](const cpu::SortContext& context, auto zero) {
    using T = decltype(zero);
    cpu::sort(context, pointer_to<T>(values), n, pointer_to<T>(sorted));
  });
}

void order_values(runtime::Device& device, ir::Type type, Slot values, std::int64_t n,
                  Slot offsets) {
  if (n == 0) return;
  ensure(n <= INT32_MAX, "the offsets of an order fit in 32 bits");
  const Step step("launch", "order", &device);
  if (device.info().kind == runtime::DeviceKind::Gpu)
    return sort_on_gpu(device, type, values, n, 0, offsets);
  on_host(type, [&](const cpu::SortContext& context, auto zero) {
    cpu::order(context, pointer_to<decltype(zero)>(values), n, pointer_to<std::int32_t>(offsets));
  });
}

void select_values(runtime::Device& device, ir::Type type, Slot values, std::int64_t n, Slot ranks,
                   std::int64_t count, Slot chosen) {
  if (count == 0) return;
  ensure(n > 0, "a rank lies within the values");
  const Step step("launch", "select", &device);
  if (device.info().kind == runtime::DeviceKind::Cpu) {
    return on_host(type, [&](const cpu::SortContext& context, auto zero) {
      using T = decltype(zero);
      cpu::select(context, pointer_to<T>(values), n, pointer_to<std::int64_t>(ranks), count,
                  pointer_to<T>(chosen));
    });
  }
  const Lease sorted = allocate_on(device, n * ir::size_in_bytes(type));
  sort_on_gpu(device, type, values, n, sorted->address(), 0);
  launch_library_kernel(device, "gather_ranks", type, cover(device, count),
                        {{sorted->address(), n}, {ranks, count}, {chosen, count}});
}

}  // namespace gk
