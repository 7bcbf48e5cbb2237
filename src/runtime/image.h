// Foreign code on a device: assembly or machine code that was not compiled from R.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace gk::runtime {

struct EntryPoint {
  std::string symbol;
  // The size of each parameter. One that is larger than a slot takes several in a row.
  std::vector<std::size_t> parameter_bytes;
  int shared_bytes = 0;  // Of dynamic shared memory.
};

constexpr std::size_t slots_for(std::size_t bytes) {
  return (bytes + sizeof(Slot) - 1) / sizeof(Slot);
}

struct GlobalVariable {
  std::unique_ptr<Buffer> memory;  // Valid for as long as the image lives.
  std::size_t bytes;
};

class Image {
 public:
  virtual ~Image() = default;
  // The result keeps the image alive. Throws ArgumentError if the entry does not fit the code.
  virtual std::unique_ptr<Executable> kernel(const EntryPoint& entry, const Dim3& block) = 0;
  virtual GlobalVariable variable(const std::string& symbol) = 0;
};

}  // namespace gk::runtime
