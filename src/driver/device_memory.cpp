#include "driver/device_memory.h"

#include "driver/choose_device.h"
#include "driver/kernel/streams.h"
#include "driver/profile.h"

namespace gk {
namespace {

void collect() {
  let_streams_go();
  R_gc();
}

// The CPU shares a large copy among its threads.
void prepare_to_copy(const runtime::Device& device) {
  if (device.info().shares_host_memory) apply_thread_limit();
}

}  // namespace

Lease allocate_on(runtime::Device& device, std::size_t bytes) {
  prepare_to_copy(device);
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
  prepare_to_copy(device);
  buffer.read(0, destination, bytes);
}

}  // namespace gk

// [[Rcpp::export(rng = false)]]
Rcpp::List list_memory(bool release) {
  return gk::with_conditions([&] {
    using Rcpp::Named;
    if (release) gk::collect();
    Rcpp::List rows;
    for (gk::runtime::Device* device : gk::all_devices()) {
      gk::runtime::Pool& pool = gk::runtime::Pool::of(*device);
      if (release) pool.release();
      rows.push_back(Rcpp::List::create(
          Named("device") = device->info().id, Named("used") = static_cast<double>(pool.used()),
          Named("pooled") = static_cast<double>(pool.idle()),
          Named("peak") = static_cast<double>(pool.peak()),
          Named("total") = static_cast<double>(device->info().memory_bytes)));
    }
    return rows;
  });
}
