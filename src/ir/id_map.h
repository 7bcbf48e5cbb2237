// A hash table from the id of a value or a label to a T. It is one flat array, so it costs nothing
// while it is empty and allocates nothing for each entry.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace gk::ir {

template <class T>
class IdMap {
 public:
  bool empty() const { return size_ == 0; }

  // Null if there is no entry. An insertion invalidates the pointer.
  const T* find(int id) const {
    if (empty()) return nullptr;
    const Slot& slot = slots_[position_of(id)];
    return slot.id == kVacant ? nullptr : &slot.value;
  }

  // A missing entry is made with the default value.
  T& operator[](int id) {
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[position_of(id)];
    if (std::exchange(slot.id, id) == kVacant) ++size_;
    return slot.value;
  }

 private:
  static constexpr int kVacant = -1;

  struct Slot {
    int id = kVacant;
    T value{};
  };

  // Fibonacci hashing with linear probing. At most half of the slots are taken.
  std::size_t position_of(int id) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t position = (static_cast<std::uint64_t>(id) * 0x9e3779b97f4a7c15 >> 32) & mask;
    while (slots_[position].id != id && slots_[position].id != kVacant)
      position = (position + 1) & mask;
    return position;
  }

  void grow() {
    std::vector<Slot> old(slots_.empty() ? 32 : 4 * slots_.size());
    old.swap(slots_);
    for (Slot& slot : old) {
      if (slot.id != kVacant) slots_[position_of(slot.id)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

class IdSet {
 public:
  bool contains(int id) const { return members_.find(id) != nullptr; }
  // Returns whether it is new.
  bool insert(int id) { return !std::exchange(members_[id], true); }

 private:
  IdMap<bool> members_;
};

}  // namespace gk::ir
