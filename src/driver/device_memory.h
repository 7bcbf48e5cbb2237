// Device memory, and copies to and from it.
#pragma once

#include "runtime/pool.h"

namespace gk {

using Lease = runtime::Pool::Lease;

// From the device's pool. It may run R's collector.
Lease allocate_on(runtime::Device& device, std::size_t bytes);

// `name` is what a profile calls the copy.
Lease upload(runtime::Device& device, const void* source, std::size_t bytes,
             const std::string& name);
void download(const runtime::Device& device, const runtime::Buffer& buffer, void* destination,
              std::size_t bytes, const std::string& name);

// Runs R's collector, and gives every device back the memory that is not in use.
void release_unused_memory();

}  // namespace gk
