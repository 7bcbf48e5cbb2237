// Buffers in the host's memory.
#pragma once

#include <cstddef>
#include <memory>

#include "runtime/device.h"

namespace gk::cpu {

std::unique_ptr<runtime::Buffer> allocate_buffer(std::size_t bytes);

}  // namespace gk::cpu
