// How a target copies within the host's memory, as it does to stage a transfer.
#pragma once

#include <cstring>

namespace gk::runtime {

using HostCopy = void (*)(void* destination, const void* source, std::size_t bytes);

// One core cannot keep up with a GPU's bus, so the CPU target replaces this with a parallel copy.
inline HostCopy host_copy = [](void* destination, const void* source, std::size_t bytes) {
  std::memcpy(destination, source, bytes);
};

}  // namespace gk::runtime
