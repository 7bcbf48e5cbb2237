#include "runtime/code_cache.h"

namespace gk::runtime {

std::shared_ptr<Executable> find_code(Device& device, const ir::Function& kernel, Backend backend) {
  return device.compile(kernel, backend);
}

}  // namespace gk::runtime
