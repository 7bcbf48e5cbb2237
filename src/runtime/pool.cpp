#include "runtime/pool.h"

#include <algorithm>

namespace gk::runtime {
namespace {

constexpr std::size_t kMaxIdleBuffers = 4096;

// The host's memory is R's too, and a container may be allowed far less than the machine has.
std::size_t least_slack_of(const DeviceInfo& device) {
  const auto share = static_cast<std::size_t>(device.memory_bytes) / 16;
  return device.shares_host_memory ? std::min(share, std::size_t{256} << 20) : share;
}

}  // namespace

Pool::Pool(Device& device)
    : device_(device),
      least_slack_(least_slack_of(device.info())),
      next_collection_(least_slack_) {}

Pool& Pool::of(Device& device) {
  static auto* const pools = new std::map<Device*, Pool*>;
  Pool*& pool = (*pools)[&device];
  if (pool == nullptr) pool = new Pool(device);
  return *pool;
}

Pool::Lease Pool::take(std::size_t bytes, void (*collect)()) {
  const auto collect_and_reuse = [&] {
    collect();
    next_collection_ = used_ + slack();
    return reuse(bytes);
  };
  if (Lease lease = reuse(bytes)) return lease;
  if (used_ > next_collection_) {
    if (Lease lease = collect_and_reuse()) return lease;
  }
  try {
    return allocate(bytes);
  } catch (const DeviceError&) {
    if (Lease lease = collect_and_reuse()) return lease;
    release();
  }
  try {
    return allocate(bytes);
  } catch (const DeviceError& error) {
    throw Exhausted(error.what());
  }
}

Pool::Lease Pool::reuse(std::size_t bytes) {
  const auto best = idle_.lower_bound(bytes);
  if (best == idle_.end() || best->first > bytes + bytes / 4) return {nullptr, {this, 0}};
  Lease lease(best->second.release(), {this, best->first});
  idle_bytes_ -= best->first;
  used_ += best->first;
  idle_.erase(best);
  return lease;
}

Pool::Lease Pool::allocate(std::size_t bytes) {
  // The host would promise the memory, and end the process when it was touched.
  const DeviceInfo& info = device_.info();
  if (used_ + idle_bytes_ + bytes > static_cast<std::size_t>(info.memory_bytes)) {
    throw DeviceError("Could not allocate " + std::to_string(bytes) + " bytes: " + info.id +
                      " is out of memory, with " + std::to_string(used_) + " of " +
                      std::to_string(info.memory_bytes) + " bytes in use.");
  }
  Lease lease(device_.allocate(bytes).release(), {this, bytes});
  used_ += bytes;
  peak_ = std::max(peak_, used_ + idle_bytes_);
  return lease;
}

void Pool::release() noexcept {
  idle_.clear();
  idle_bytes_ = 0;
}

void Pool::Return::operator()(Buffer* buffer) const noexcept {
  std::unique_ptr<Buffer> owned(buffer);
  pool->used_ -= capacity;
  pool->next_collection_ = std::min(pool->next_collection_, pool->used_ + pool->slack());
  // The pool keeps as much as one collection frees. Past that, the old sizes are likely out of use.
  const std::size_t limit = 2 * pool->slack();
  if (capacity > limit) return;
  if (pool->idle_bytes_ + capacity > limit || pool->idle_.size() == kMaxIdleBuffers)
    pool->release();
  try {
    // Last in, first out: a loop then keeps to a few buffers, which stay in the cache and suit the
    // graph that replays it.
    pool->idle_.emplace_hint(pool->idle_.lower_bound(capacity), capacity, std::move(owned));
    pool->idle_bytes_ += capacity;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): then it is freed.
  }
}

}  // namespace gk::runtime
