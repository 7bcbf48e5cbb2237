// Driver API: allocating, copying and filling memory.
#include <algorithm>
#include <cstring>

#include "driver.h"

namespace ptxsim {
namespace {

// Graphs can outlive memory, so work looks up its addresses again when it runs.
uint8_t* find_again(uint64_t address, size_t size) {
  if (uint8_t* data = driver().memory.find(address, size, Memory::kAnyDevice, false)) return data;
  throw Error{kIllegalAddress, "a copy or fill uses freed memory at " + hex(address)};
}

// With unified addressing, the host may copy to and from any device, constants included.
bool is_known(uint64_t address, size_t size) {
  return driver().memory.find(address, size, Memory::kAnyDevice, false);
}

uint64_t address_of(const void* host) { return reinterpret_cast<uint64_t>(host); }

enum class Wait { kNo, kYes };

// The driver stages a pageable source before it returns. It promises nothing of a pageable target.
Result copy(Action action, uint64_t to, uint64_t from, size_t size, Handle handle, Wait wait) {
  return in_context([&](Context& context) {
    Stream& stream = context.stream(handle);
    if (size == 0) return;
    const bool pageable_to = !is_known(to, size), pageable_from = !is_known(from, size);
    check(!pageable_to || (action == Action::kDownload && to));
    check(!pageable_from || (action == Action::kUpload && from));
    std::shared_ptr<std::string> staged;
    if (pageable_from && wait == Wait::kNo && !stream.capture)
      staged = std::make_shared<std::string>(reinterpret_cast<const char*>(from), size);
    const auto bytes_at = [size](uint64_t address, bool is_pageable) -> void* {
      return is_pageable ? reinterpret_cast<uint8_t*>(address) : find_again(address, size);
    };
    submit(stream, {{action, "", size, pageable_to || pageable_from}, [=](Step&) {
                      std::memmove(bytes_at(to, pageable_to),
                                   staged ? staged->data() : bytes_at(from, pageable_from), size);
                    }});
    if (wait == Wait::kYes) wait_for(stream);
  });
}

template <class T>
Result fill(uint64_t address, T value, size_t count, Handle handle) {
  return in_context([&](Context& context) {
    Stream& stream = context.stream(handle);
    if (count == 0) return;
    const size_t size = count * sizeof(T);
    check(address % sizeof(T) == 0 && count <= kMaxAllocatedBytes && is_known(address, size));
    submit(stream, {{Action::kFill, "", size}, [=](Step&) {
                      std::fill_n(reinterpret_cast<T*>(find_again(address, size)), count, value);
                    }});
  });
}

}  // namespace

PTXSIM_API cuMemAlloc_v2(uint64_t* address, size_t size) {
  return in_context([&](Context& context) {
    check(address && size > 0);
    refuse_capture(context);
    *address = driver().memory.allocate(context.device, size, Memory::Use::kBuffer);
    driver().timeline.call({Action::kAllocate, "", size});
  });
}

PTXSIM_API cuMemFree_v2(uint64_t address) {
  return in_context([&](Context& context) {
    if (!address) return;
    wait_for(context);
    check(driver().memory.release(address, Memory::Use::kBuffer));
    driver().timeline.call({Action::kFree});
  });
}

PTXSIM_API cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&](Context& context) {
    if (free) *free = driver().memory.available(context.device);
    if (total) *total = card().memory_bytes;
  });
}

// With unified addressing, pinned memory is portable and mapped whatever the flags say.
PTXSIM_API cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  return in_context([&](Context& context) {
    check(pointer && flags < 8);
    refuse_capture(context);
    *pointer = size > 0 ? driver().memory.allocate_pinned(context.device, size) : nullptr;
    driver().timeline.call({Action::kPin, "", size});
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
  return in_context([&](Context& context) {
    if (!pointer) return;
    wait_for(context);
    check(driver().memory.release_pinned(pointer, Memory::Use::kBuffer));
    driver().timeline.call({Action::kFree});
  });
}

PTXSIM_API cuMemHostRegister_v2(void* pointer, size_t size, unsigned flags) {
  return in_context([&](Context& context) {
    check(pointer && size > 0 && flags < 16);
    driver().memory.register_host(context.device, pointer, size);
    driver().timeline.call({Action::kPin, "", size});
  });
}

PTXSIM_API cuMemHostUnregister(void* pointer) {
  return in_context([&](Context&) {
    check(driver().memory.release_pinned(pointer, Memory::Use::kRegistered), kNotRegistered);
  });
}

PTXSIM_API cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t size) {
  return copy(Action::kUpload, to, address_of(from), size, 0, Wait::kYes);
}

PTXSIM_API cuMemcpyDtoH_v2(void* to, uint64_t from, size_t size) {
  return copy(Action::kDownload, address_of(to), from, size, 0, Wait::kYes);
}

PTXSIM_API cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t size) {
  return copy(Action::kCopy, to, from, size, 0, Wait::kNo);
}

// It is ordered against the work of all three contexts, but not against the host.
PTXSIM_API cuMemcpyPeer(uint64_t to, Context* to_context, uint64_t from, Context* from_context,
                        size_t size) {
  return in_context([&](Context& context) {
    check(to_context && from_context, kInvalidContext);
    if (size == 0) return;
    check(driver().memory.find(to, size, to_context->device, true) &&
          driver().memory.find(from, size, from_context->device, false));
    Stream& stream = context.default_stream;
    for (Context* other : {to_context, from_context}) mark(stream, mark(other->default_stream));
    submit(stream, {{Action::kCopy, "", size}, [=](Step&) {
                      std::memmove(find_again(to, size), find_again(from, size), size);
                    }});
    for (Context* other : {to_context, from_context}) mark(other->default_stream, stream.last);
  });
}

PTXSIM_API cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t size, Handle stream) {
  return copy(Action::kUpload, to, address_of(from), size, stream, Wait::kNo);
}

PTXSIM_API cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t size, Handle stream) {
  return copy(Action::kDownload, address_of(to), from, size, stream, Wait::kNo);
}

PTXSIM_API cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t size, Handle stream) {
  return copy(Action::kCopy, to, from, size, stream, Wait::kNo);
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
