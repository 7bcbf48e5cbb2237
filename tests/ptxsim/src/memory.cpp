#include "memory.h"

#include <cstdlib>
#include <cstring>

#include "bits.h"
#include "error.h"

namespace ptxsim {
namespace {

uint8_t* poisoned(uint64_t size, uint64_t alignment) {
  void* data =
      size <= kMemoryBytes ? std::aligned_alloc(alignment, round_up(size, alignment)) : nullptr;
  if (!data) throw Error{kOutOfMemory};
  return static_cast<uint8_t*>(std::memset(data, kPoisonByte, size));
}

}  // namespace

uint64_t Memory::allocate(int device, uint64_t size, Use use) {
  if (size > available(device)) throw Error{kOutOfMemory};
  slots_.push_back({poisoned(size, 16), size, device, use});
  used_[device] += size;
  return (kFirstSlot + slots_.size() - 1) << 32;
}

void* Memory::allocate_pinned(int device, uint64_t size) {
  uint8_t* data = poisoned(size, 256);
  pinned_[reinterpret_cast<uint64_t>(data)] = {data, size, device, Use::kBuffer};
  return data;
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

bool Memory::release_pinned(void* pointer) {
  if (!pinned_.erase(reinterpret_cast<uint64_t>(pointer))) return false;
  std::free(pointer);
  return true;
}

void Memory::release_all(int device) {
  for (uint64_t index = 0; index < slots_.size(); ++index)
    if (slots_[index].device == device) release((kFirstSlot + index) << 32, slots_[index].use);
  for (auto next = pinned_.begin(); next != pinned_.end();) {
    const Slot slot = (next++)->second;
    if (slot.device == device) release_pinned(slot.data);
  }
}

uint8_t* Memory::find_pinned(uint64_t address, uint64_t size) const {
  const auto after = pinned_.upper_bound(address);
  if (after == pinned_.begin()) return nullptr;
  const auto& [start, slot] = *std::prev(after);
  if (size > slot.size || address - start > slot.size - size) return nullptr;
  return slot.data + (address - start);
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
