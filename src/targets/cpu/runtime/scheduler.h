// Spreads the blocks of a launch over threads.
#pragma once

#include <chrono>

#include "runtime/device.h"
#include "targets/cpu/codegen/context.h"

namespace gk::cpu {

using Duration = std::chrono::duration<double, std::nano>;

// Runs every block, on the calling thread alone unless that looks slow. `block_time` is an estimate
// of how long one takes, which may be zero, and is replaced by what was measured. Of several
// failures the one in the lowest block is reported.
runtime::Report run_blocks(const Job& job, const runtime::Dim3& grid,
                           const runtime::Slot* arguments, runtime::Interrupter& interrupter,
                           Duration& block_time);

}  // namespace gk::cpu
