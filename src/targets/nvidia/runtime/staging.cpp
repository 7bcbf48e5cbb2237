#include "targets/nvidia/runtime/staging.h"

#include <algorithm>
#include <cstring>

#include "runtime/host_copy.h"

namespace gk::nvidia {
namespace {

constexpr const char* kUpload = "copy to the GPU";
constexpr const char* kDownload = "copy from the GPU";

}  // namespace

Staging::Stage& Staging::Ring::advance() {
  const std::size_t next = (position + 1) % count;
  stages[next].done.wait();
  position = next;
  return current();
}

bool Staging::prepare(Ring& ring) {
  try {
    while (ring.stages.size() < ring.count) ring.stages.emplace_back(context_, ring.bytes);
    return true;
  } catch (const OutOfMemory&) {
    return false;
  }
}

void Staging::upload(cuda::Address to, const void* source, std::size_t bytes, bool overlaps) {
  const CurrentContext current(context_);
  const bool is_small = bytes <= small_.bytes;
  if (!prepare(is_small ? small_ : large_))
    return check(driver().copy_to_device(to, source, bytes), kUpload);
  if (is_small) return upload_small(to, source, bytes);
  upload_large(to, static_cast<const char*>(source), bytes, overlaps);
}

void Staging::upload_small(cuda::Address to, const void* source, std::size_t bytes) {
  constexpr std::size_t kAlignment = 64;
  if (small_used_ + bytes > small_.bytes) {
    small_.current().done.record(nullptr);
    small_.advance();
    small_used_ = 0;
  }
  char* place = static_cast<char*>(small_.current().memory.data()) + small_used_;
  std::memcpy(place, source, bytes);
  small_used_ += (bytes + kAlignment - 1) / kAlignment * kAlignment;
  check(driver().queue_copy_to_device(to, place, bytes, nullptr), kUpload);
}

void Staging::upload_large(cuda::Address to, const char* source, std::size_t bytes, bool overlaps) {
  if (overlaps && side_stream_ == nullptr)
    check(driver().create_stream(&side_stream_, cuda::kStreamNonBlocking), "create a stream");
  cuda::Stream stream = overlaps ? side_stream_ : nullptr;
  for (std::size_t first = 0; first < bytes; first += large_.bytes) {
    const std::size_t part = std::min(large_.bytes, bytes - first);
    Stage& stage = large_.advance();
    runtime::host_copy(stage.memory.data(), source + first, part);
    check(driver().queue_copy_to_device(to + first, stage.memory.data(), part, stream), kUpload);
    stage.done.record(stream);
    if (overlaps) stage.done.hold_back(nullptr);
  }
}

void Staging::download(void* destination, cuda::Address from, std::size_t bytes) {
  const CurrentContext current(context_);
  // A single part would leave the bus and the host nothing to overlap.
  if (bytes <= large_.bytes || !prepare(large_))
    return check(driver().copy_to_host(destination, from, bytes), kDownload);
  download_large(static_cast<char*>(destination), from, bytes);
}

void Staging::download_large(char* destination, cuda::Address from, std::size_t bytes) {
  const auto part_at = [&](std::size_t first) { return std::min(large_.bytes, bytes - first); };
  std::deque<Stage*> filling;
  for (std::size_t asked = 0, taken = 0; taken < bytes; taken += large_.bytes) {
    for (; asked < bytes && filling.size() < large_.count; asked += large_.bytes) {
      Stage& stage = large_.advance();
      check(driver().queue_copy_to_host(stage.memory.data(), from + asked, part_at(asked), nullptr),
            kDownload);
      stage.done.record(nullptr);
      filling.push_back(&stage);
    }
    filling.front()->done.wait();
    runtime::host_copy(destination + taken, filling.front()->memory.data(), part_at(taken));
    filling.pop_front();
  }
}

}  // namespace gk::nvidia
