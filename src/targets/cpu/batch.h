// Compiling several kernels for the host at once.
#pragma once

#include <optional>
#include <vector>

#include "runtime/device.h"

namespace gk::cpu {

// Compiles the kernels on as many cores as pay. Gives nothing for any that it could not compile.
std::vector<std::optional<runtime::MachineCode>> compile_batch(
    const std::vector<const ir::Function*>& kernels);

// Whether a batch can use more than one core.
bool compiles_in_parallel();

}  // namespace gk::cpu
