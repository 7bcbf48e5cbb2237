// The one way from IR to machine code.
#pragma once

#include "runtime/device.h"

namespace gk::runtime {

// The kernel has been through the passes, and has its block size.
std::shared_ptr<Executable> find_code(Device& device, const ir::Function& kernel, Backend backend);

}  // namespace gk::runtime
