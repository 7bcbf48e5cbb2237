// The host as a device. This is the folder's public face, and shows nothing of LLVM or TBB.
#pragma once

#include <cstddef>
#include <string>

#include "ir/ir.h"
#include "runtime/device.h"

namespace gk::cpu {

runtime::Device& device();

// At most this many threads run a launch; 0 means one for each core that the process may use.
void set_thread_limit(int threads);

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
