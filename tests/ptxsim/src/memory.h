// The address space that all devices share.
//
// Each allocation has a 4 GiB slot to itself, so one table lookup checks an access to the byte,
// an overrun never reaches a neighbour, and the host crashes if it follows a device pointer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "device.h"

namespace ptxsim {

// Large and negative as an integer, a float or a double, so it is unlikely to pass for an answer.
// A NaN would pass for R's NA.
constexpr uint8_t kPoisonByte = 0xED;
constexpr uint64_t kPoison = kPoisonByte * 0x0101010101010101ull;

// Where the other state spaces appear among generic addresses: above any host pointer.
constexpr uint64_t kSharedWindow = 0x8001ull << 32;
constexpr uint64_t kLocalWindow = 0x8002ull << 32;
constexpr uint64_t kParamWindow = 0x8003ull << 32;
constexpr uint64_t kCodeWindow = 0x8004ull << 32;

constexpr bool in_window(uint64_t address, uint64_t window) {
  return address >> 32 == window >> 32;
}

// The host holds a device's memory, so this is all that can be allocated, whatever the card has.
constexpr uint64_t kMaxAllocatedBytes = 4ull << 30;

class Memory {
 public:
  enum class Use : uint8_t { kBuffer, kVariable, kConstant, kRegistered };
  static constexpr int kAnyDevice = -1;

  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  // Both poison what they return. Devices see pinned memory at its host address.
  uint64_t allocate(int device, uint64_t size, Use use);
  void* allocate_pinned(int device, uint64_t size);
  void register_host(int device, void* pointer, uint64_t size);

  // Both return false unless given the start of a live allocation of that kind.
  bool release(uint64_t address, Use use);
  bool release_pinned(void* pointer, Use use);
  void release_all(int device);

  uint64_t used(int device) const { return used_[device]; }
  uint64_t available(int device) const;
  void set_cap(uint64_t bytes) { cap_ = bytes; }

  // The driver sets aside a stack for every thread that the card can hold.
  uint32_t stack_bytes(int device) const { return kDefaultStackBytes + extra_stack_[device]; }
  void resize_stacks(int device, uint32_t bytes);

  size_t pinned_count() const { return pinned_.size(); }

  // The host copy of `size` bytes, or null unless they lie within one allocation.
  uint8_t* find(uint64_t address, uint64_t size, int device, bool writing) const {
    const uint64_t slot = (address >> 32) - kFirstSlot;
    if (slot >= slots_.size()) return find_pinned(address, size);
    const Slot& found = slots_[slot];
    const uint32_t offset = static_cast<uint32_t>(address);
    if (size > found.size || offset > found.size - size || !found.data) return nullptr;
    if (device != found.device && device != kAnyDevice) return nullptr;
    return writing && found.use == Use::kConstant ? nullptr : found.data + offset;
  }
  uint8_t* find_pinned(uint64_t address, uint64_t size) const;

  // The allocation that holds `address`, or an empty span. A device's is padded to whole lines.
  struct Span {
    uint64_t start = 0;
    uint64_t size = 0;
    uint8_t* data = nullptr;
  };
  Span around(uint64_t address, int device, bool writing) const;

  static bool is_on_device(uint64_t address) { return address >> 32 >= kFirstSlot; }

  // Why `device` could not use `address`.
  std::string describe_stray(uint64_t address, int device) const;

 private:
  struct Slot {
    uint8_t* data;  // Null once freed.
    uint64_t size;
    int device;
    Use use;
  };
  static constexpr uint64_t kFirstSlot = 0x10000;

  std::vector<Slot> slots_;  // Never reused, so a stale pointer stays invalid.
  std::map<uint64_t, Slot> pinned_;
  uint64_t used_[kDeviceCount] = {};
  uint64_t extra_stack_[kDeviceCount] = {};
  uint64_t cap_ = UINT64_MAX;
};

}  // namespace ptxsim
