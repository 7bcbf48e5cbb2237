#include "driver/function/residency.h"

#include <cstring>

#include "driver/convert.h"
#include "driver/profile.h"
#include "ir/arrays.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

// Below these, a result is copied into its R vector, and the C library's allocator is the quicker.
constexpr std::size_t kMinVectorBytes = 2048;
constexpr std::size_t kMinPooledBytes = 65536;
// From a GPU, this much takes no longer to fetch than one element.
constexpr std::size_t kOneTransfer = 16384;
constexpr std::size_t kMaxIdleVectors = 4;

const std::string kTemporary = "temporary";

std::size_t bytes_of(std::int64_t length, ir::Type type) {
  if (length < 0 || length > ir::kMaxLength)
    throw DeviceError("There is not enough memory for an array of " + std::to_string(length) +
                      " elements.");
  return static_cast<std::size_t>(length) * size_in_bytes(type);
}

}  // namespace

RunArrays::Table::iterator RunArrays::find(void* address) const {
  auto entry = allocations_.upper_bound(static_cast<char*>(address));
  if (entry == allocations_.begin()) return allocations_.end();
  --entry;
  const auto distance = static_cast<std::size_t>(static_cast<char*>(address) - entry->first);
  return distance <= entry->second.bytes ? entry : allocations_.end();
}

void* RunArrays::borrow(const void* data, std::size_t bytes, std::size_t length,
                        const std::string& name) {
  char* address = const_cast<char*>(static_cast<const char*>(data));
  Allocation& allocation = allocations_[address];
  allocation.bytes = bytes;
  allocation.length = length;
  allocation.name = &name;
  allocation.is_input = allocation.host_is_current = true;
  return address;
}

void* RunArrays::borrow_from_gpu(runtime::Buffer& buffer, std::size_t bytes, std::size_t length) {
  auto& [address, allocation] = *make(bytes, 0);
  allocation.length = length;
  allocation.on_gpu = &buffer;
  allocation.is_input = allocation.gpu_is_current = true;
  return address;
}

RunArrays::Table::iterator RunArrays::make(std::size_t bytes, int destination) {
  Allocation allocation;
  allocation.bytes = bytes;
  char* address = nullptr;
  if (destination != 0 && home_ == nullptr && bytes >= kMinVectorBytes) {
    for (auto idle = idle_.begin(); idle != idle_.end(); ++idle) {
      if (idle->mapped().bytes != bytes || idle->mapped().destination != destination) continue;
      const auto entry = allocations_.insert(std::move(*idle)).position;
      idle_.erase(idle);
      return entry;
    }
    const auto type = static_cast<ir::RType>(destination - 1);
    allocation.destination = destination;
    allocation.vector.emplace(
        allocate_storage(type, static_cast<std::int64_t>(bytes / bytes_for(type, 1))));
    address = static_cast<char*>(address_of(*allocation.vector));
  } else if (gpu_ == nullptr &&
             (bytes >= kMinPooledBytes || (destination != 0 && home_ != nullptr))) {
    allocation.lease = allocate_on(cpu::device(), bytes);
    address = static_cast<char*>(allocation.lease->host_address());
  } else {
    // Beside a GPU most arrays never come to the host, and pages that are not touched cost nothing.
    allocation.block.reset(std::malloc(bytes + 1));
    if (!allocation.block) throw std::bad_alloc();
    address = static_cast<char*>(allocation.block.get());
  }
  return allocations_.emplace(address, std::move(allocation)).first;
}

void* RunArrays::allocate(std::int64_t length, ir::Type type, int destination) {
  auto& [address, allocation] = *make(bytes_of(length, type), destination);
  allocation.length = length;
  return address;
}

void* RunArrays::copy(void* array, std::int64_t length, ir::Type type, int destination) {
  const std::size_t bytes = bytes_of(length, type);
  void* made = allocate(length, type, destination);
  const auto source = find(array);
  if (source != allocations_.end() && source->first == array && source->second.gpu_is_current &&
      !source->second.host_is_current) {
    on_gpu(made, true);
    const Step step("copy", kTemporary, gpu_, bytes);
    gpu_->copy(*find(made)->second.on_gpu, *gpu_, *source->second.on_gpu, bytes);
  } else {
    cpu::copy_to_fresh_memory(on_host(made, true), on_host(array, false), bytes);
  }
  return made;
}

// The capacity doubles, so that growing by one element at a time takes linear time in all.
void* RunArrays::grow(void* array, std::int64_t length, std::int64_t new_length, ir::Type type) {
  on_host(array, true);
  const auto old = find(array);
  if (old != allocations_.end() && bytes_of(new_length, type) <= old->second.bytes) return array;
  void* made = on_host(allocate(std::max(new_length, 2 * length), type, 0), true);
  cpu::copy_to_fresh_memory(made, array, bytes_of(length, type));
  release(array);
  return made;
}

void RunArrays::release(void* array) noexcept {
  Table::node_type entry = allocations_.extract(static_cast<char*>(array));
  if (!entry || !entry.mapped().vector) return;
  Allocation& allocation = entry.mapped();
  allocation.gpu_lease.reset();
  allocation.on_gpu = nullptr;
  allocation.host_is_current = allocation.gpu_is_current = false;
  if (idle_.size() == kMaxIdleVectors) idle_.erase(idle_.begin());
  idle_.push_back(std::move(entry));
}

void* RunArrays::on_host(void* address, bool changes) {
  const auto entry = may_use_gpu_ ? find(address) : allocations_.end();
  if (entry == allocations_.end()) return address;
  Allocation& allocation = entry->second;
  if (allocation.gpu_is_current && !allocation.host_is_current && allocation.bytes > 0)
    download(*gpu_, *allocation.on_gpu, entry->first, allocation.bytes, kTemporary);
  allocation.host_is_current = true;
  allocation.gpu_is_current = allocation.gpu_is_current && (!changes || allocation.is_input);
  return address;
}

runtime::Slot RunArrays::on_gpu(void* address, bool changes) {
  const auto entry = find(address);
  if (entry == allocations_.end()) return 0;
  Allocation& allocation = entry->second;
  if (allocation.on_gpu == nullptr)
    allocation.on_gpu = (allocation.gpu_lease = allocate_on(*gpu_, allocation.bytes)).get();
  if (allocation.host_is_current && !allocation.gpu_is_current && allocation.bytes > 0) {
    const Step step("copy", allocation.name != nullptr ? *allocation.name : kTemporary, gpu_,
                    allocation.bytes);
    allocation.on_gpu->write(0, entry->first, allocation.bytes);
  }
  allocation.gpu_is_current = true;
  allocation.host_is_current = allocation.host_is_current && !changes;
  return allocation.on_gpu->address() + (static_cast<char*>(address) - entry->first);
}

void RunArrays::peek(void* address, std::int64_t byte) {
  const auto entry = find(address);
  if (entry == allocations_.end() || entry->second.host_is_current || !entry->second.gpu_is_current)
    return;
  const Allocation& allocation = entry->second;
  if (allocation.bytes <= kOneTransfer) return void(on_host(address, false));
  const auto first = static_cast<std::size_t>(static_cast<char*>(address) - entry->first + byte);
  const std::size_t bytes = std::min(sizeof(double), allocation.bytes - first);
  const Step step("copy", kTemporary, gpu_, bytes);
  allocation.on_gpu->read(first, entry->first + first, bytes);
}

std::size_t RunArrays::bytes_to_move(void* address, bool to_gpu) const {
  const auto entry = find(address);
  if (entry == allocations_.end()) return 0;
  return (to_gpu ? entry->second.gpu_is_current
                 : !entry->second.gpu_is_current || entry->second.host_is_current)
             ? 0
             : entry->second.bytes;
}

std::size_t RunArrays::length(void* address) const {
  const auto entry = find(address);
  return entry != allocations_.end() ? entry->second.length : 0;
}

bool RunArrays::is_result(void* address) const {
  const auto entry = find(address);
  return entry != allocations_.end() && entry->second.destination != 0;
}

SEXP RunArrays::take_storage(void* array, ir::RType type, std::int64_t length) {
  on_host(array, false);
  const auto entry = find(array);
  const std::size_t bytes = bytes_for(type, length);
  if (entry != allocations_.end() && entry->second.vector && entry->second.bytes == bytes &&
      entry->second.destination == static_cast<int>(type) + 1) {
    return *entry->second.vector;
  }
  return copy_storage(array, type, length);
}

SEXP RunArrays::copy_storage(void* array, ir::RType type, std::int64_t length) {
  on_host(array, false);
  SEXP storage = allocate_storage(type, length);
  cpu::copy_to_fresh_memory(address_of(storage), array, bytes_for(type, length));
  return storage;
}

Lease RunArrays::take_buffer(void* array, std::size_t bytes) {
  const auto entry = find(array);
  if (entry != allocations_.end()) {
    if (gpu_ != nullptr) on_gpu(array, false);
    Lease& lease = gpu_ != nullptr ? entry->second.gpu_lease : entry->second.lease;
    if (lease) return std::move(lease);
  }
  return upload(*home_, array, bytes, kTemporary);
}

}  // namespace gk
