#include "driver/function/residency.h"

#include <cstring>

#include "driver/convert.h"
#include "driver/profile.h"
#include "ir/arrays.h"
#include "runtime/work_queue.h"
#include "targets/cpu/cpu.h"

namespace gk {
namespace {

// Below these, a result is copied into its R vector, and the C library's allocator is the quicker.
constexpr std::size_t kMinVectorBytes = 2048;
constexpr std::size_t kMinPooledBytes = 65536;
// From a GPU, this much takes no longer to fetch than one element.
constexpr std::size_t kOneTransfer = 16384;
// An access to one element on a GPU takes about as long as it does to copy this much.
constexpr std::size_t kBytesWorthAnAccess = 65536;
constexpr std::int64_t kFewAccesses = 16;
// Below this the C library reuses memory that it already has, so an untouched block costs nothing.
constexpr std::size_t kMinReservedBytes = std::size_t{1} << 25;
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
  } else if (bytes >= kMinReservedBytes) {
    // Beside a GPU most arrays never come to the host, and need only an address there.
    allocation.reserved = std::make_unique<ReservedMemory>(bytes + 1);
    address = allocation.reserved->address();
  } else {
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
  void* made = allocate(length, type, destination);
  array = resolve(array);
  const auto source = allocations_.find(static_cast<char*>(array));
  if (gpu_ != nullptr && source != allocations_.end() && source->second.is_input) {
    find(made)->second.original = source->first;
  } else {
    copy_contents(made, array, bytes_of(length, type));
  }
  return made;
}

void RunArrays::copy_contents(void* to, void* from, std::size_t bytes) {
  const auto source = allocations_.find(static_cast<char*>(from));
  if (source == allocations_.end() || !source->second.is_only_on_gpu())
    return cpu::copy_to_fresh_memory(on_host(to, true), on_host(from, false), bytes);
  on_gpu(to, true);
  const Step step("copy", kTemporary, gpu_, bytes);
  gpu_->copy(*find(to)->second.on_gpu, *gpu_, *source->second.on_gpu, bytes);
}

void* RunArrays::resolve(void* address) const {
  const auto entry = find(address);
  if (entry == allocations_.end() || entry->second.original == nullptr) return address;
  return entry->second.original + offset_of({address, 0}, entry);
}

void RunArrays::materialise(Table::iterator entry, bool on_gpu) {
  Allocation& copy = entry->second;
  const Allocation& input = allocations_.at(copy.original);
  if (on_gpu) {
    runtime::Buffer& buffer = gpu_buffer(copy);
    const Step step("copy", input.name != nullptr ? *input.name : kTemporary, gpu_, copy.bytes);
    input.gpu_is_current ? gpu_->copy(buffer, *gpu_, *input.on_gpu, copy.bytes)
                         : buffer.write(0, copy.original, copy.bytes);
  } else {
    if (copy.reserved) copy.reserved->commit();
    input.host_is_current ? cpu::copy_to_fresh_memory(entry->first, copy.original, copy.bytes)
                          : download(*gpu_, *input.on_gpu, entry->first, copy.bytes, kTemporary);
  }
  (on_gpu ? copy.gpu_is_current : copy.host_is_current) = true;
  copy.original = nullptr;
}

void RunArrays::materialise(Table::iterator entry) {
  if (entry != allocations_.end() && entry->second.original != nullptr)
    materialise(entry, allocations_.at(entry->second.original).gpu_is_current);
}

runtime::Buffer& RunArrays::gpu_buffer(Allocation& allocation) {
  if (allocation.on_gpu == nullptr)
    allocation.on_gpu = (allocation.gpu_lease = allocate_on(*gpu_, allocation.bytes)).get();
  return *allocation.on_gpu;
}

// The capacity doubles, so that growing by one element at a time takes linear time in all.
void* RunArrays::grow(void* array, std::int64_t length, std::int64_t new_length, ir::Type type) {
  const auto old = find(array);
  if (old != allocations_.end() && bytes_of(new_length, type) <= old->second.bytes) return array;
  void* made = allocate(std::max(new_length, 2 * length), type, 0);
  copy_contents(made, resolve(array), bytes_of(length, type));
  release(array);
  return made;
}

void RunArrays::release(void* array) noexcept {
  Table::node_type entry = allocations_.extract(static_cast<char*>(array));
  if (!entry || !entry.mapped().vector) return;
  Allocation& allocation = entry.mapped();
  allocation.gpu_lease.reset();
  allocation.on_gpu = nullptr;
  allocation.original = nullptr;
  allocation.host_is_current = allocation.gpu_is_current = false;
  allocation.early_stores.clear();
  allocation.element_reads = allocation.element_writes = 0;
  if (idle_.size() == kMaxIdleVectors) idle_.erase(idle_.begin());
  idle_.push_back(std::move(entry));
}

void* RunArrays::on_host(void* address, bool changes) {
  const auto entry = gpu_ != nullptr ? find(address) : allocations_.end();
  if (entry == allocations_.end()) return address;
  Allocation& allocation = entry->second;
  if (allocation.original != nullptr) materialise(entry, /*on_gpu=*/false);
  if (allocation.reserved) allocation.reserved->commit();
  if (allocation.is_only_on_gpu() && allocation.bytes > 0)
    download(*gpu_, *allocation.on_gpu, entry->first, allocation.bytes, kTemporary);
  for (const Store& store : allocation.early_stores)
    std::memcpy(entry->first + store.offset, &store.bits, store.size);
  allocation.early_stores.clear();
  allocation.host_is_current = true;
  allocation.gpu_is_current = allocation.gpu_is_current && (!changes || allocation.is_input);
  return address;
}

runtime::Slot RunArrays::on_gpu(void* address, bool changes) {
  if (!changes) address = resolve(address);
  const auto entry = find(address);
  if (entry == allocations_.end()) return 0;
  Allocation& allocation = entry->second;
  if (allocation.original != nullptr) materialise(entry, /*on_gpu=*/true);
  gpu_buffer(allocation);
  if (allocation.host_is_current && !allocation.gpu_is_current && allocation.bytes > 0) {
    const Step step("copy", allocation.name != nullptr ? *allocation.name : kTemporary, gpu_,
                    allocation.bytes);
    allocation.on_gpu->write(0, entry->first, allocation.bytes);
  }
  for (const Store& store : allocation.early_stores) store_on_gpu(allocation, store);
  allocation.early_stores.clear();
  allocation.element_writes = 0;
  if (changes) allocation.element_reads = 0;
  allocation.gpu_is_current = true;
  allocation.host_is_current = allocation.host_is_current && !changes;
  return allocation.on_gpu->address() + (static_cast<char*>(address) - entry->first);
}

// The array moves once its accesses have cost as much as that, which at worst doubles the time.
bool RunArrays::Allocation::prefers_elements(bool changes, std::int64_t accesses) const {
  const bool is_short = bytes <= kOneTransfer;
  const bool is_unwritten = !host_is_current && !gpu_is_current;
  const bool saves_copy =
      changes ? gpu_is_current || (is_unwritten && !is_short) : is_only_on_gpu() && !is_short;
  const auto affordable = kFewAccesses + static_cast<std::int64_t>(bytes / kBytesWorthAnAccess);
  return saves_copy && accesses <= affordable - (changes ? element_writes : element_reads);
}

bool RunArrays::prefers_elements(void* address, bool changes, std::int64_t accesses) const {
  const auto entry = find(address);
  if (entry == allocations_.end()) return false;
  const Allocation& allocation = entry->second;
  if (allocation.original == nullptr)
    return allocation.prefers_elements(changes && !allocation.is_input, accesses);
  return allocations_.at(allocation.original).prefers_elements(changes, accesses);
}

std::size_t RunArrays::offset_of(Element element, Table::iterator entry) {
  return static_cast<char*>(element.array) + element.byte - entry->first;
}

void RunArrays::store_on_gpu(const Allocation& allocation, const Store& store) {
  const Step step("copy", kTemporary, gpu_, store.size);
  gpu_->work_queue()->fill(allocation.on_gpu->address() + store.offset, store.bits, store.size, 1);
}

runtime::Slot RunArrays::read(Element from, std::size_t size) {
  runtime::Slot bits = 0;
  from.array = resolve(from.array);
  const auto entry = find(from.array);
  if (entry != allocations_.end() && entry->second.prefers_elements(false, 1)) {
    ++entry->second.element_reads;
    const Step step("copy", kTemporary, gpu_, size);
    entry->second.on_gpu->read(offset_of(from, entry), &bits, size);
    return bits;
  }
  if (entry != allocations_.end() && !entry->second.host_is_current) on_host(from.array, false);
  std::memcpy(&bits, static_cast<char*>(from.array) + from.byte, size);
  return bits;
}

void RunArrays::write(Element to, std::size_t size, runtime::Slot bits) {
  const auto entry = find(to.array);
  materialise(entry);
  if (entry != allocations_.end()) {
    Allocation& allocation = entry->second;
    if (allocation.prefers_elements(true, 1)) {
      ++allocation.element_writes;
      const Store store{offset_of(to, entry), size, bits};
      allocation.gpu_is_current ? store_on_gpu(allocation, store)
                                : allocation.early_stores.push_back(store);
      if (!allocation.host_is_current) return;
    } else if (allocation.gpu_is_current || !allocation.host_is_current) {
      on_host(to.array, true);
    }
  }
  std::memcpy(static_cast<char*>(to.array) + to.byte, &bits, size);
}

// If the host has no use for the value, it need not wait for it.
void RunArrays::copy_element(Element to, Element from, std::size_t size) {
  const auto target = find(to.array);
  materialise(target);
  from.array = resolve(from.array);
  const auto source = find(from.array);
  if (source == allocations_.end() || !source->second.is_only_on_gpu() ||
      target == allocations_.end() || !target->second.prefers_elements(true, 1)) {
    return write(to, size, read(from, size));
  }
  Allocation& allocation = target->second;
  if (!allocation.is_only_on_gpu()) on_gpu(to.array, true);
  ++allocation.element_writes;
  const Step step("copy", kTemporary, gpu_, size);
  gpu_->work_queue()->copy(allocation.on_gpu->address() + offset_of(to, target),
                           source->second.on_gpu->address() + offset_of(from, source), size, 1);
}

std::size_t RunArrays::bytes_to_move(void* address, bool to_gpu) const {
  const auto entry = find(resolve(address));
  if (entry == allocations_.end()) return 0;
  const Allocation& allocation = entry->second;
  const bool moves = to_gpu ? !allocation.gpu_is_current : allocation.is_only_on_gpu();
  return moves ? allocation.bytes : 0;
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
    if (gpu_ != nullptr) on_gpu(array, /*changes=*/entry->second.original != nullptr);
    Lease& lease = gpu_ != nullptr ? entry->second.gpu_lease : entry->second.lease;
    if (lease) return std::move(lease);
  }
  return upload(*home_, array, bytes, kTemporary);
}

}  // namespace gk
