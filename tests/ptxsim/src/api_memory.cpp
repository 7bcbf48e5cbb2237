// Driver API: allocating, copying and filling memory.
#include <algorithm>
#include <cstring>

#include "driver.h"

namespace ptxsim {
namespace {

// With unified addressing, the host may copy to and from any device, constants included.
uint8_t* device_bytes(uint64_t address, size_t size) {
  uint8_t* data = driver().memory.find(address, size, Memory::kAnyDevice, false);
  check(data != nullptr);
  return data;
}

template <class T>
T* bytes_at(T* host, size_t) {
  check(host != nullptr);
  return host;
}
uint8_t* bytes_at(uint64_t address, size_t size) { return device_bytes(address, size); }

template <class To, class From>
Result copy(To to, From from, size_t size, Handle stream) {
  return in_context([&](Context& context) {
    context.check_stream(stream);
    if (size > 0) std::memmove(bytes_at(to, size), bytes_at(from, size), size);
  });
}

template <class T>
Result fill(uint64_t address, T value, size_t count, Handle stream) {
  return in_context([&](Context& context) {
    context.check_stream(stream);
    if (count == 0) return;
    check(address % sizeof(T) == 0 && count <= kMemoryBytes);
    std::fill_n(reinterpret_cast<T*>(device_bytes(address, count * sizeof(T))), count, value);
  });
}

}  // namespace

PTXSIM_API cuMemAlloc_v2(uint64_t* address, size_t size) {
  return in_context([&](Context& context) {
    check(address && size > 0);
    *address = driver().memory.allocate(context.device, size, Memory::Use::kBuffer);
  });
}

PTXSIM_API cuMemFree_v2(uint64_t address) {
  return in_context(
      [&](Context&) { check(!address || driver().memory.release(address, Memory::Use::kBuffer)); });
}

PTXSIM_API cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&](Context& context) {
    if (free) *free = driver().memory.available(context.device);
    if (total) *total = kMemoryBytes;
  });
}

// With unified addressing, pinned memory is portable and mapped whatever the flags say.
PTXSIM_API cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  return in_context([&](Context& context) {
    check(pointer && flags < 8);
    *pointer = size > 0 ? driver().memory.allocate_pinned(context.device, size) : nullptr;
  });
}

PTXSIM_API cuMemAllocHost_v2(void** pointer, size_t size) {
  return cuMemHostAlloc(pointer, size, 0);
}

PTXSIM_API cuMemHostGetDevicePointer_v2(uint64_t* address, void* pointer, unsigned flags) {
  return in_context([&](Context&) {
    const auto same = reinterpret_cast<uint64_t>(pointer);
    check(flags == 0 && driver().memory.find_pinned(same, 1));
    put(address, same);
  });
}

PTXSIM_API cuMemFreeHost(void* pointer) {
  return in_context([&](Context&) { check(!pointer || driver().memory.release_pinned(pointer)); });
}

PTXSIM_API cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t size) {
  return copy(to, from, size, 0);
}

PTXSIM_API cuMemcpyDtoH_v2(void* to, uint64_t from, size_t size) { return copy(to, from, size, 0); }

PTXSIM_API cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t size) {
  return copy(to, from, size, 0);
}

PTXSIM_API cuMemcpyPeer(uint64_t to, Context* to_context, uint64_t from, Context* from_context,
                        size_t size) {
  return in_context([&](Context&) {
    check(to_context && from_context, kInvalidContext);
    if (size == 0) return;
    uint8_t* target = driver().memory.find(to, size, to_context->device, true);
    const uint8_t* source = driver().memory.find(from, size, from_context->device, false);
    check(target && source);
    std::memmove(target, source, size);
  });
}

PTXSIM_API cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t size, Handle stream) {
  return copy(to, from, size, stream);
}

PTXSIM_API cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t size, Handle stream) {
  return copy(to, from, size, stream);
}

PTXSIM_API cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t size, Handle stream) {
  return copy(to, from, size, stream);
}

PTXSIM_API cuMemsetD8_v2(uint64_t address, uint8_t value, size_t count) {
  return fill(address, value, count, 0);
}

PTXSIM_API cuMemsetD32_v2(uint64_t address, uint32_t value, size_t count) {
  return fill(address, value, count, 0);
}

PTXSIM_API cuMemsetD8Async(uint64_t address, uint8_t value, size_t count, Handle stream) {
  return fill(address, value, count, stream);
}

PTXSIM_API cuMemsetD32Async(uint64_t address, uint32_t value, size_t count, Handle stream) {
  return fill(address, value, count, stream);
}

}  // namespace ptxsim
