#include "driver/function/residency.h"

#include <cstring>

#include "driver/convert.h"
#include "driver/profile.h"
#include "ir/arrays.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

// Below these, a result is copied into its R vector, and the C library's allocator is the quicker.
constexpr std::size_t kWorthAVector = 2048;
constexpr std::size_t kWorthPooling = 65536;
// From a GPU, this much takes no longer to fetch than one element.
constexpr std::size_t kOneTransfer = 16384;
constexpr std::size_t kMostIdle = 4;

const std::string kTemporary = "temporary";

std::size_t bytes_of(std::int64_t length, ir::Type type) {
  if (length < 0 || length > ir::kMaxLength)
    throw DeviceError("There is not enough memory for an array of " + std::to_string(length) +
                      " elements.");
  return static_cast<std::size_t>(length) * size_in_bytes(type);
}

}  // namespace

RunArrays::Table::iterator RunArrays::find(void* address) const {
  auto entry = held_.upper_bound(static_cast<char*>(address));
  if (entry == held_.begin()) return held_.end();
  --entry;
  const auto distance = static_cast<std::size_t>(static_cast<char*>(address) - entry->first);
  return distance <= entry->second.bytes ? entry : held_.end();
}

void* RunArrays::borrow(const void* data, std::size_t bytes, std::size_t length,
                        const std::string& name) {
  char* address = const_cast<char*>(static_cast<const char*>(data));
  Held& held = held_[address];
  held.bytes = bytes;
  held.length = length;
  held.name = &name;
  held.is_input = held.host_is_current = true;
  return address;
}

void* RunArrays::borrow_from_gpu(runtime::Buffer& buffer, std::size_t bytes, std::size_t length) {
  auto& [address, held] = *make(bytes, 0);
  held.length = length;
  held.on_gpu = &buffer;
  held.is_input = held.gpu_is_current = true;
  return address;
}

RunArrays::Table::iterator RunArrays::make(std::size_t bytes, int destination) {
  Held held;
  held.bytes = bytes;
  char* address = nullptr;
  if (destination != 0 && home_ == nullptr && bytes >= kWorthAVector) {
    for (auto idle = idle_.begin(); idle != idle_.end(); ++idle) {
      if (idle->mapped().bytes != bytes || idle->mapped().destination != destination) continue;
      const auto entry = held_.insert(std::move(*idle)).position;
      idle_.erase(idle);
      return entry;
    }
    const auto type = static_cast<ir::RType>(destination - 1);
    held.destination = destination;
    held.vector.emplace(
        allocate_storage(type, static_cast<std::int64_t>(bytes / bytes_for(type, 1))));
    address = static_cast<char*>(address_of(*held.vector));
  } else if (gpu_ == nullptr &&
             (bytes >= kWorthPooling || (destination != 0 && home_ != nullptr))) {
    held.lease = allocate_on(cpu::device(), bytes);
    address = static_cast<char*>(held.lease->host_address());
  } else {
    // Beside a GPU most arrays never come to the host, and pages that are not touched cost nothing.
    held.block.reset(std::malloc(bytes + 1));
    if (!held.block) throw std::bad_alloc();
    address = static_cast<char*>(held.block.get());
  }
  return held_.emplace(address, std::move(held)).first;
}

void* RunArrays::allocate(std::int64_t length, ir::Type type, int destination) {
  auto& [address, held] = *make(bytes_of(length, type), destination);
  held.length = length;
  return address;
}

void* RunArrays::copy(void* array, std::int64_t length, ir::Type type, int destination) {
  const std::size_t bytes = bytes_of(length, type);
  void* made = allocate(length, type, destination);
  const auto source = find(array);
  if (source != held_.end() && source->first == array && source->second.gpu_is_current &&
      !source->second.host_is_current) {
    on_gpu(made, true);
    const Step step("copy", kTemporary, gpu_, bytes);
    gpu_->copy(*find(made)->second.on_gpu, *gpu_, *source->second.on_gpu, bytes);
  } else {
    cpu::copy_to_fresh_memory(on_host(made, true), on_host(array, false), bytes);
  }
  return made;
}

// Room doubles, so that growing by one element at a time takes linear time in all.
void* RunArrays::grow(void* array, std::int64_t length, std::int64_t new_length, ir::Type type) {
  on_host(array, true);
  const auto old = find(array);
  if (old != held_.end() && bytes_of(new_length, type) <= old->second.bytes) return array;
  void* made = on_host(allocate(std::max(new_length, 2 * length), type, 0), true);
  cpu::copy_to_fresh_memory(made, array, bytes_of(length, type));
  release(array);
  return made;
}

void RunArrays::release(void* array) noexcept {
  Table::node_type entry = held_.extract(static_cast<char*>(array));
  if (!entry || !entry.mapped().vector) return;
  Held& held = entry.mapped();
  held.gpu_lease.reset();
  held.on_gpu = nullptr;
  held.host_is_current = held.gpu_is_current = false;
  if (idle_.size() == kMostIdle) idle_.erase(idle_.begin());
  idle_.push_back(std::move(entry));
}

void* RunArrays::on_host(void* address, bool changes) {
  const auto entry = gpu_ != nullptr ? find(address) : held_.end();
  if (entry == held_.end()) return address;
  Held& held = entry->second;
  if (held.gpu_is_current && !held.host_is_current && held.bytes > 0)
    download(*gpu_, *held.on_gpu, entry->first, held.bytes, kTemporary);
  held.host_is_current = true;
  held.gpu_is_current = held.gpu_is_current && (!changes || held.is_input);
  return address;
}

runtime::Slot RunArrays::on_gpu(void* address, bool changes) {
  const auto entry = find(address);
  if (entry == held_.end()) return 0;
  Held& held = entry->second;
  if (held.on_gpu == nullptr) held.on_gpu = (held.gpu_lease = allocate_on(*gpu_, held.bytes)).get();
  if (held.host_is_current && !held.gpu_is_current && held.bytes > 0) {
    const Step step("copy", held.name != nullptr ? *held.name : kTemporary, gpu_, held.bytes);
    held.on_gpu->write(0, entry->first, held.bytes);
  }
  held.gpu_is_current = true;
  held.host_is_current = held.host_is_current && !changes;
  return held.on_gpu->address() + (static_cast<char*>(address) - entry->first);
}

void RunArrays::peek(void* address, std::int64_t byte) {
  const auto entry = find(address);
  if (entry == held_.end() || entry->second.host_is_current || !entry->second.gpu_is_current)
    return;
  const Held& held = entry->second;
  if (held.bytes <= kOneTransfer) return void(on_host(address, false));
  const auto first = static_cast<std::size_t>(static_cast<char*>(address) - entry->first + byte);
  const std::size_t bytes = std::min(sizeof(double), held.bytes - first);
  const Step step("copy", kTemporary, gpu_, bytes);
  held.on_gpu->read(first, entry->first + first, bytes);
}

std::size_t RunArrays::bytes_to_move(void* address, bool to_gpu) const {
  const auto entry = find(address);
  if (entry == held_.end()) return 0;
  // What is written on the GPU is likely to come back.
  return (to_gpu ? entry->second.gpu_is_current
                 : !entry->second.gpu_is_current || entry->second.host_is_current)
             ? 0
             : entry->second.bytes;
}

std::size_t RunArrays::length(void* address) const {
  const auto entry = find(address);
  return entry != held_.end() ? entry->second.length : 0;
}

SEXP RunArrays::take_storage(void* array, ir::RType type, std::int64_t length) {
  on_host(array, false);
  const auto entry = find(array);
  const std::size_t bytes = bytes_for(type, length);
  if (entry != held_.end() && entry->second.vector && entry->second.bytes == bytes &&
      entry->second.destination == static_cast<int>(type) + 1) {
    return *entry->second.vector;
  }
  SEXP storage = allocate_storage(type, length);
  cpu::copy_to_fresh_memory(address_of(storage), array, bytes);
  return storage;
}

Lease RunArrays::take_buffer(void* array, std::size_t bytes) {
  const auto entry = find(array);
  if (entry != held_.end()) {
    if (gpu_ != nullptr) on_gpu(array, false);
    Lease& lease = gpu_ != nullptr ? entry->second.gpu_lease : entry->second.lease;
    if (lease) return std::move(lease);
  }
  return upload(*home_, array, bytes, kTemporary);
}

}  // namespace gk
