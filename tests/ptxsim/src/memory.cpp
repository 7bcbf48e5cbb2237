#include "memory.h"

#include <cstdlib>
#include <cstring>

#include "bits.h"
#include "error.h"

namespace ptxsim {
namespace {

uint8_t* poisoned(uint64_t size, uint64_t alignment) {
  void* data = size <= kMaxAllocatedBytes ? std::aligned_alloc(alignment, round_up(size, alignment))
                                          : nullptr;
  if (!data) throw Error{kOutOfMemory};
  return static_cast<uint8_t*>(std::memset(data, kPoisonByte, size));
}

uint64_t resident_threads() { return card().multiprocessors * card().resident_threads; }

}  // namespace

uint64_t Memory::available(int device) const {
  const uint64_t total = std::min(cap_, card().memory_bytes);
  return total - std::min(total, used_[device] + extra_stack_[device] * resident_threads());
}

void Memory::resize_stacks(int device, uint32_t bytes) {
  const uint64_t extra = round_up(std::max(bytes, kDefaultStackBytes), 16) - kDefaultStackBytes;
  if (extra * resident_threads() > available(device) + extra_stack_[device] * resident_threads())
    throw Error{kOutOfMemory};
  extra_stack_[device] = extra;
}

uint64_t Memory::allocate(int device, uint64_t size, Use use) {
  if (size > available(device) || used_[device] + size > kMaxAllocatedBytes)
    throw Error{kOutOfMemory};
  slots_.push_back({poisoned(size, kLineBytes), size, device, use});
  used_[device] += size;
  return (kFirstSlot + slots_.size() - 1) << 32;
}

void* Memory::allocate_pinned(int device, uint64_t size) {
  uint8_t* data = poisoned(size, 256);
  pinned_[reinterpret_cast<uint64_t>(data)] = {data, size, device, Use::kBuffer};
  return data;
}

void Memory::register_host(int device, void* pointer, uint64_t size) {
  const auto start = reinterpret_cast<uint64_t>(pointer);
  if (find_pinned(start, 1) || pinned_.lower_bound(start) != pinned_.lower_bound(start + size))
    throw Error{kAlreadyRegistered};
  pinned_[start] = {static_cast<uint8_t*>(pointer), size, device, Use::kRegistered};
}

bool Memory::release(uint64_t address, Use use) {
  const uint64_t index = (address >> 32) - kFirstSlot;
  if (index >= slots_.size() || static_cast<uint32_t>(address) != 0) return false;
  Slot& slot = slots_[index];
  if (!slot.data || slot.use != use) return false;
  std::free(slot.data);
  slot.data = nullptr;
  used_[slot.device] -= slot.size;
  return true;
}

bool Memory::release_pinned(void* pointer, Use use) {
  const auto found = pinned_.find(reinterpret_cast<uint64_t>(pointer));
  if (found == pinned_.end() || found->second.use != use) return false;
  pinned_.erase(found);
  if (use != Use::kRegistered) std::free(pointer);
  return true;
}

void Memory::release_all(int device) {
  extra_stack_[device] = 0;
  for (uint64_t index = 0; index < slots_.size(); ++index)
    if (slots_[index].device == device) release((kFirstSlot + index) << 32, slots_[index].use);
  for (auto next = pinned_.begin(); next != pinned_.end();) {
    const Slot slot = (next++)->second;
    if (slot.device == device) release_pinned(slot.data, slot.use);
  }
}

uint8_t* Memory::find_pinned(uint64_t address, uint64_t size) const {
  const auto after = pinned_.upper_bound(address);
  if (after == pinned_.begin()) return nullptr;
  const auto& [start, slot] = *std::prev(after);
  if (size > slot.size || address - start > slot.size - size) return nullptr;
  return slot.data + (address - start);
}

Memory::Span Memory::around(uint64_t address, int device, bool writing) const {
  if (!find(address, 1, device, writing)) return {};
  if (!is_on_device(address)) {
    const auto& [start, slot] = *std::prev(pinned_.upper_bound(address));
    return {start, slot.size, slot.data};
  }
  const Slot& slot = slots_[(address >> 32) - kFirstSlot];
  return {address >> 32 << 32, slot.size, slot.data};
}

std::string Memory::describe_stray(uint64_t address, int device) const {
  // A small negative offset lands at the far end of the slot before.
  const uint64_t index = ((address + (1 << 24)) >> 32) - kFirstSlot;
  if (index >= slots_.size()) return "in no allocation";
  const Slot& slot = slots_[index];
  const int64_t offset = address - ((kFirstSlot + index) << 32);
  std::string text = "at offset " + std::to_string(offset) + " of ";
  text += !slot.data ? "a freed" : slot.use == Use::kConstant ? "a constant" : "an";
  text += " allocation of " + std::to_string(slot.size) + " bytes";
  return slot.device == device ? text : text + " on device " + std::to_string(slot.device);
}

}  // namespace ptxsim
