// The host as a device. This header is the folder's interface, and includes neither LLVM nor TBB.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ir/ir.h"
#include "runtime/platform.h"

namespace gk::cpu {

runtime::Platform& platform();
runtime::Device& device();

// At most this many threads run a launch; 0 means one for each core that the process may use.
void set_thread_limit(int threads);

// How many threads a job may have, the caller's included. In a forked child it is 1, because the
// child has none of the workers, and may have inherited locks that they held.
int usable_threads();

// How many loop iterations this thread has run in launches of a single block, such as host code.
// It lags by those since the last poll for interrupts, and does not depend on timing.
std::int64_t serial_iterations();

// For memory that has just been allocated and is about to be filled.
void ask_for_huge_pages(void* memory, std::size_t bytes);

// Copies into memory that has just been allocated, as fast as the machine allows.
void copy_to_fresh_memory(void* destination, const void* source, std::size_t bytes);

// How many of the kernel's threads run as one vector. It has its block size.
int lane_count(const ir::Function& kernel);

// The optimised LLVM IR and the assembly of a kernel, as `device().compile()` makes them.
std::string llvm_text(const ir::Function& kernel);
std::string assembly(const ir::Function& kernel);

}  // namespace gk::cpu
