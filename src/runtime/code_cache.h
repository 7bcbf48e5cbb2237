// The one way from IR to machine code. Code is keyed by a hash of its IR, its target and its back
// end, so equal kernels are compiled once. It is looked for in memory and then in the disk cache.
// The cache in memory has a fixed capacity, and drops the code that was asked for least recently;
// code that is still in use outlives its entry. Only R's thread may use it.
#pragma once

#include <functional>
#include <vector>

#include "runtime/device.h"

namespace gk::runtime {

struct CodeOptions {
  // The code will never be given to a stream. A GPU's stream reports sites as the machine code has
  // them, so only other code can be shared by kernels whose sites differ.
  bool is_never_queued = false;
  // If machine code must be made, this is given the work to run. It lets a profile time that work.
  std::function<void(const std::function<void()>& compile)> around_compile;
};

// The kernel has been through the passes, and has its block size.
std::shared_ptr<Executable> find_code(Device& device, const ir::Function& kernel, Backend backend,
                                      const CodeOptions& options = {});

// Gives code for each kernel, or nothing for one that it could not compile.
using BatchCompiler = std::function<std::vector<std::optional<MachineCode>>(
    const std::vector<const ir::Function*>& kernels)>;

// Compiles in one batch those of the kernels that are not in the cache, for later requests that
// are `is_never_queued`. It reports no errors: the request that needs the code will meet them.
void precompile(Device& device, const std::vector<const ir::Function*>& kernels, Backend backend,
                const BatchCompiler& compile);

}  // namespace gk::runtime
