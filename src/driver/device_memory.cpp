#include "driver/device_memory.h"

#include "driver/choose_device.h"
#include "driver/pending_work.h"
#include "driver/profile.h"
#include "targets/registry.h"

namespace gk {
namespace {

void collect() {
  release_stream_arrays();
  R_gc();
}

// The CPU shares a large copy among its threads, as it does the staging of one for a GPU.
void prepare_to_copy(const runtime::Device& device, std::size_t bytes) {
  constexpr std::size_t kLarge = std::size_t{1} << 20;
  bytes >= kLarge ? apply_thread_limit() : apply_options(device);
}

}  // namespace

Lease allocate_on(runtime::Device& device, std::size_t bytes) {
  prepare_to_copy(device, bytes);
  return runtime::Pool::of(device).take(bytes, collect);
}

Lease upload(runtime::Device& device, const void* source, std::size_t bytes,
             const std::string& name) {
  Lease memory = allocate_on(device, bytes);
  const Step step("copy", name, &device, bytes);
  memory->write(0, source, bytes);
  return memory;
}

void download(const runtime::Device& device, const runtime::Buffer& buffer, void* destination,
              std::size_t bytes, const std::string& name) {
  const Step step("copy", name, &device, bytes);
  prepare_to_copy(device, bytes);
  buffer.read(0, destination, bytes);
}

void release_unused_memory() {
  collect();
  for (runtime::Device* device : targets::all_devices()) runtime::Pool::of(*device).release();
}

}  // namespace gk
