#include "targets/cpu/runtime/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

#include "ir/error.h"
#include "runtime/host_copy.h"
#include "targets/cpu/cpu.h"
#include "targets/cpu/runtime/scheduler.h"

namespace gk::cpu {
namespace {

using runtime::Slot;
using runtime::slot_of;

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
// From this size on, a range holds a whole huge page wherever it begins.
constexpr std::size_t kLarge = 2 * kHugePage;

char* address_in(Slot slot) { return reinterpret_cast<char*>(static_cast<std::uintptr_t>(slot)); }

class HostBuffer final : public runtime::Buffer {
 public:
  explicit HostBuffer(std::size_t bytes) : bytes_(bytes) {
    if (posix_memalign(&memory_, kAlignment, std::max(bytes, kAlignment)) != 0) {
      throw DeviceError("The CPU is out of memory: cannot allocate " + std::to_string(bytes) +
                        " bytes.");
    }
    ask_for_huge_pages(memory_, bytes);
  }
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;
  ~HostBuffer() override { std::free(memory_); }

  Slot address() const override { return slot_of(memory_); }

  void write(std::size_t offset, const void* source, std::size_t bytes) override {
    copy_to_fresh_memory(range(offset, bytes), source, bytes);
  }

  void read(std::size_t offset, void* destination, std::size_t bytes) const override {
    copy_to_fresh_memory(destination, range(offset, bytes), bytes);
  }

 private:
  char* range(std::size_t offset, std::size_t bytes) const {
    ensure(offset <= bytes_ && bytes <= bytes_ - offset, "a copy stays within its buffer");
    return static_cast<char*>(memory_) + offset;
  }

  void* memory_ = nullptr;
  const std::size_t bytes_;
};

class NeverStop final : public runtime::Interrupter {
  bool should_stop() noexcept override { return false; }
};

// An Entry whose arguments are a destination, a source and a size. Each block is the part of the
// destination in one huge page, so that no two threads wait for the same fault.
void copy_pages(const Slot* arguments, Context* context, void* /*workspace*/) {
  const Slot destination = arguments[0];
  const Slot base = destination / kHugePage * kHugePage;
  const Slot first = std::max<Slot>(destination, base + context->block * kHugePage);
  const Slot end =
      std::min<Slot>(destination + arguments[2], base + context->end_block * kHugePage);
  std::memcpy(address_in(first), address_in(arguments[1] + (first - destination)), end - first);
  context->block = context->end_block;
}

}  // namespace

// One fault then does the work of 512. It is only advice, so a refusal does not matter.
void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < kLarge) return;
  const Slot first = (slot_of(memory) + kHugePage - 1) / kHugePage * kHugePage;
  const Slot end = (slot_of(memory) + bytes) / kHugePage * kHugePage;
  madvise(address_in(first), end - first, MADV_HUGEPAGE);
#endif
}

std::unique_ptr<runtime::Buffer> allocate_buffer(std::size_t bytes) {
  return std::make_unique<HostBuffer>(bytes);
}

void copy_to_fresh_memory(void* destination, const void* source, std::size_t bytes) {
  if (bytes < kLarge) {
    if (bytes != 0) std::memcpy(destination, source, bytes);
    return;
  }
  const Slot arguments[] = {slot_of(destination), slot_of(source), bytes};
  const auto pages =
      static_cast<std::int64_t>((arguments[0] % kHugePage + bytes + kHugePage - 1) / kHugePage);
  NeverStop never_stop;
  Duration page_time = std::chrono::microseconds(100);
  run_blocks({copy_pages, 0, std::size(arguments)}, {pages, 1, 1}, arguments, never_stop,
             page_time);
}

[[maybe_unused]] const bool kSharesHostCopies = (runtime::host_copy = copy_to_fresh_memory, true);

}  // namespace gk::cpu
